c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
# The newest that nvcc 12.9 takes, which the test uses.
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
