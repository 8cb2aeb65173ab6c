"""A notebook-first workbench for text-to-SQL reasoning.

__init__.pyi lists the public names. Each is imported on first use, which keeps `import workbench` quick.
Everything else in the subpackages is internal and may change.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
