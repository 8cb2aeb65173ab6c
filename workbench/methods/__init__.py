"""Text to SQL. A method is a function of a task and a model. These are ours, and the stages to build one with."""

from workbench.methods.cot import cot as cot
from workbench.methods.explore import explore as explore
from workbench.methods.grounded.linking import link as link
from workbench.methods.grounded.linking import look_up as look_up
from workbench.methods.grounded.method import grounded as grounded
from workbench.methods.least_to_most import least_to_most as least_to_most
from workbench.methods.qdecomp import qdecomp as qdecomp
from workbench.methods.qdecomp_intercol import qdecomp_intercol as qdecomp_intercol
from workbench.methods.stages import draft as draft
from workbench.methods.stages import repair as repair
from workbench.methods.stages import select as select
from workbench.methods.standard import standard as standard
from workbench.methods.table import METHODS as METHODS
from workbench.methods.table import get as get
from workbench.methods.voting import vote as vote
