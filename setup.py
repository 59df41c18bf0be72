"""Maps widgets/ and tutorials/ into the package. The metadata is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

PACKAGE = "orangecontrib.ischemia"
MAPPED = ["widgets", "tutorials"]


def find_packages_in(directory: str, name: str) -> list[str]:
    subpackages = find_namespace_packages(directory, exclude=["*__pycache__"])
    return [name, *(f"{name}.{subpackage}" for subpackage in subpackages)]


setup(
    packages=[
        *find_packages_in("orangecontrib/ischemia", PACKAGE),
        *(name for directory in MAPPED for name in find_packages_in(directory, f"{PACKAGE}.{directory}")),
    ],
    package_dir={f"{PACKAGE}.{directory}": directory for directory in MAPPED},
    package_data={
        "": ["*.csv", "*.ows", "*.svg", "*.png", "*.html", "*.css", "*.jinja", "*.npz", "*.pyi", "py.typed"]
    },
)
