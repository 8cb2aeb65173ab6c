"""Text to SQL: schema formats, the methods, steps and InterCOL."""

from workbench.prompting.answer import Answer, ask
from workbench.prompting.demonstrations import annotate
from workbench.prompting.intercol_pairs import intercol
from workbench.prompting.replies import extract_sql
from workbench.prompting.steps import Step

__all__ = ["Answer", "Step", "annotate", "ask", "extract_sql", "intercol"]
