# Builds build/app with GNU Make 4.2 or later. Any of these can be set on the command line.

# sm_N is machine code, and compute_N is PTX, which the driver can compile for later GPUs.
ARCHITECTURES = sm_80 sm_90 compute_90
# `make check` fails unless each of these GPUs has code.
GPUS = 80,90,120
# nvcc or nvrtc
KERNEL_COMPILER = nvcc
KERNEL_FLAGS = -Iinclude
CXXFLAGS ?= -O2
CUDA_HOME ?= /usr/local/cuda
FATBIN = fatbin

ifeq ($(strip $(ARCHITECTURES)),)
  $(error ARCHITECTURES is empty)
else ifneq ($(filter-out sm_% compute_%,$(ARCHITECTURES)),)
  $(error ARCHITECTURES takes names such as sm_90 and compute_90)
endif

ifeq ($(KERNEL_COMPILER),nvcc)
  compile = $(CUDA_HOME)/bin/nvcc $(if $(filter sm_%,$*),-cubin,-ptx) -arch=$* \
    $< -o $@ -MD -MP -MF $@.d $(KERNEL_FLAGS)
else ifeq ($(KERNEL_COMPILER),nvrtc)
  compile = $(FATBIN) nvrtc --library $(CUDA_HOME)/lib64/libnvrtc.so --arch $* \
    $< -o $@ --depfile $@.d --phony-headers -- $(KERNEL_FLAGS)
else
  $(error KERNEL_COMPILER takes nvcc or nvrtc)
endif

images = $(ARCHITECTURES:%=build/kernels.%)

.PHONY: all check clean
.DELETE_ON_ERROR:

all: build/app

# The old image goes first, since a compiler that fails may have cut its list of headers short.
$(images): build/kernels.%: kernels.cu build/kernel_settings
	@rm -f $@
	$(compile)

build/kernels.fatbin: $(images) build/pack_settings
	$(FATBIN) --create=$@ \
	  $(foreach arch,$(ARCHITECTURES),--image=profile=$(arch),file=build/kernels.$(arch))

build/kernels.o: build/kernels.fatbin
	$(FATBIN) embed $< --name kernels --object $@

# The header holds no data, so a new fatbin is no reason to write it again.
build/kernels.fatbin.hpp: build/host_settings | build/kernels.fatbin
	$(FATBIN) embed build/kernels.fatbin --name kernels --cxx-header $@

build/main.o: main.cpp build/kernels.fatbin.hpp build/host_settings
	$(CXX) -std=c++17 -Ibuild -isystem $(CUDA_HOME)/include $(CPPFLAGS) $(CXXFLAGS) -MD -MP -c $< -o $@

build/app: build/main.o build/kernels.o
	$(CXX) $(LDFLAGS) $^ -o $@ -L$(CUDA_HOME)/lib64 -lcudart_static -ldl -lrt -pthread $(LDLIBS)

# The program exits with 77 where there is no GPU.
check: build/app
	$(FATBIN) check $< --gpu $(GPUS) --kernel answer
	$< || test $$? = 77

clean:
	rm -rf build

-include $(images:=.d) build/main.d

# Make compares only the times of files. So each group of settings is kept in a file, which is
# written again when they differ from it, or when this Makefile changes.
tools := $(CUDA_HOME) $(shell $(CUDA_HOME)/bin/nvcc --version 2>&1; $(FATBIN) --version)
kernel_settings := $(tools) $(CURDIR) $(KERNEL_COMPILER) $(KERNEL_FLAGS) \
  $(NVCC_PREPEND_FLAGS) $(NVCC_APPEND_FLAGS) $(NVCC_CCBIN)
pack_settings := $(ARCHITECTURES) $(FATBIN_DEFAULT_COMPRESS_MODE)
host_settings := $(tools) $(CXX) $(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) $(LDLIBS)

define remember
ifneq ($$(file <build/$1),$$($1))
.PHONY: build/$1
endif
build/$1: Makefile
	@mkdir -p build
	@printf %s '$$(subst ','\'',$$($1))' >$$@
endef
$(foreach name,kernel_settings pack_settings host_settings,$(eval $(call remember,$(name))))
