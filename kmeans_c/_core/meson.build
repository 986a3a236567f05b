# The modules in src/ are built from here, as Cython finds a .pxd by its package's path.
source = meson.project_source_root() / 'src'
core = [
  'band', 'bisecting', 'centres', 'compact', 'descent', 'elkan', 'fit', 'grouping', 'hartigan', 'inspection', 'job',
  'line', 'lloyd', 'means', 'members', 'minibatch', 'moments', 'nearest', 'packing', 'predict', 'reference', 'refine',
  'rows', 'running', 'runs', 'sampling', 'screen', 'seeding', 'silhouette', 'subset', 'sums', 'swaps', 'threads',
  'tiles', 'transform', 'tree',
]

declarations = [fs.copyfile('__init__.py'), fs.copyfile('__init__.py', '__init__.pxd')]
foreach name : core
  declarations += fs.copyfile(source / name + '.pxd')
endforeach

openmp = dependency('openmp', language: 'c')
can_pause = cc.has_function('omp_pause_resource_all', dependencies: openmp)
needs = {
  'bindings': declare_dependency(compile_args: '-DKMEANS_C_VERSION="@0@"'.format(meson.project_version())),
  'tiles': simd,
  'threads': [openmp, declare_dependency(compile_args: '-DCAN_PAUSE=@0@'.format(can_pause.to_int()))],
}

foreach name : core + ['bindings']
  generated = custom_target(
    input: source / name + '.pyx',
    output: name + '.c',
    depends: declarations,
    depfile: name + '.c.dep',
    command: [
      find_program('cython'),
      '-3',
      '--depfile',
      '--module-name=kmeans_c._core.' + name,
      '--include-dir=' + meson.project_build_root(),
      '--directive=boundscheck=False,wraparound=False,cdivision=True,auto_pickle=False',
      '--output-file=@OUTPUT@',
      '@INPUT@',
    ],
  )
  python.extension_module(
    name,
    generated,
    dependencies: [needs.get(name, []), cc.find_library('m', required: false)],
    c_args: cc.get_supported_arguments('-Wno-unused-parameter'),  # in Cython's own support code
    override_options: 'werror=false',
    include_directories: '../../src/simd',
    limited_api: '3.11',
    install: true,
    subdir: 'kmeans_c/_core',
  )
endforeach

python.install_sources('__init__.py', 'bindings.pyi', subdir: 'kmeans_c/_core')
