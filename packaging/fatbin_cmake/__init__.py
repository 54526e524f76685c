"""The folder in which scikit-build-core looks for the CMake package Fatbin."""
