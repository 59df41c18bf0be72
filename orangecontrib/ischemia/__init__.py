"""Wrapper feature selection and ECG electrode studies for Orange.

The public names are listed in ``__init__.pyi``. They load on first use, so that the canvas and ``--help``
start without the numerical stack.
"""

import pkgutil

import lazy_loader

from .migrations.import_hook import install_import_hook

# Lets Python started in a checkout find the installed widgets and tutorials.
__path__ = pkgutil.extend_path(__path__, __name__)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

install_import_hook()
