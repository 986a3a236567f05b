project(
  'kmeans-c',
  'c',
  'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11', 'warning_level=2'],
)

fs = import('fs')
cc = meson.get_compiler('c')
python = import('python').find_installation(pure: false)

# A fused multiply-add rounds differently, so it is used only where a tile asks for one.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'c')

subdir('src/simd')
subdir('kmeans_c')
