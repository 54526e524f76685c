project('app', 'cpp', meson_version: '>=1.0', default_options: ['cpp_std=c++17'])

# sm_N is machine code, and compute_N is PTX, which the driver can compile for later GPUs.
architectures = ['sm_80', 'sm_90', 'compute_90']
# `meson test` fails unless each of these GPUs has code.
gpus = '80,90,120'
use_nvrtc = false
kernel_flags = ['-I' + meson.current_source_dir() / 'include']

assert(architectures.length() > 0, 'architectures is empty')
fatbin = find_program('fatbin')
cuda = get_option('toolkit')
nvcc = find_program(cuda / 'bin/nvcc', required: not use_nvrtc)

images = []
image_options = []
foreach arch : architectures
  if use_nvrtc
    compile = [fatbin, 'nvrtc', '--arch', arch, '@INPUT@', '-o', '@OUTPUT@']
    compile += ['--depfile', '@DEPFILE@', '--library', cuda / 'lib64/libnvrtc.so', '--']
  else
    compile = [nvcc, arch.startswith('sm_') ? '-cubin' : '-ptx', '-arch=' + arch]
    compile += ['@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@']
  endif
  image_options += '--image=profile=' + arch + ',file=@INPUT' + images.length().to_string() + '@'
  images += custom_target(
    input: 'kernels.cu',
    output: 'kernels.' + arch,
    depfile: 'kernels.' + arch + '.d',
    command: compile + kernel_flags,
  )
endforeach

kernels = custom_target(
  input: images,
  output: 'kernels.fatbin',
  command: [fatbin, '--create=@OUTPUT@', image_options],
)
kernels_object = custom_target(
  input: kernels,
  output: 'kernels.o',
  command: [fatbin, 'embed', '@INPUT@', '--name', 'kernels', '--object', '@OUTPUT@'],
)
# Meson leaves a captured output alone if it is the same, so a kernel edit compiles no host code.
kernels_header = custom_target(
  input: kernels,
  output: 'kernels.fatbin.hpp',
  command: [fatbin, 'embed', '@INPUT@', '--name', 'kernels', '--cxx-header', '-'],
  capture: true,
)

cudart = declare_dependency(
  compile_args: '-isystem' + cuda / 'include',
  dependencies: meson.get_compiler('cpp').find_library('cudart_static', dirs: cuda / 'lib64'),
  link_args: ['-ldl', '-lrt', '-pthread'],
)
app = executable('app', 'main.cpp', kernels_object, kernels_header, dependencies: cudart)

test('images', fatbin, args: ['check', app, '--gpu', gpus, '--kernel', 'answer'])
# The program exits with 77 where there is no GPU, which Meson counts as a skip.
test('answer', app)
