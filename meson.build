project(
  'kmeans-c',
  'c',
  'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.13',
  default_options: ['buildtype=release', 'c_std=c11', 'warning_level=2'],
)

fs = import('fs')
cc = meson.get_compiler('c')
python = import('python').find_installation(pure: false)

assert(cc.get_id() in ['gcc', 'clang', 'clang-cl'], 'The vector tiles need GCC, Clang or clang-cl.')

# A fused multiply-add rounds differently, so it is used only where a tile asks for one.
prefix = cc.get_id() == 'clang-cl' ? '/clang:' : ''
add_project_arguments(prefix + '-ffp-contract=off', prefix + '-fno-math-errno', language: 'c')

subdir('src/simd')
subdir('kmeans_c')
