# build_addon.py puts the project's locks/ here.
from locks import CPU_TORCH as CPU_TORCH
from locks import CPU_TORCH_SOURCES as CPU_TORCH_SOURCES
from locks import MACOS as MACOS
from locks import MODELS_FOLDER as MODELS_FOLDER
from locks import MODELS_MODULE as MODELS_MODULE
from locks import PIP_OPTIONS as PIP_OPTIONS
from locks import PYTHONS as PYTHONS
from locks import SMPLX as SMPLX
from locks import files as files
from locks import megabytes as megabytes
from locks import packages as packages
