python.install_sources(
  '__init__.py',
  '_bisecting.py',
  '_config.py',
  '_criteria.py',
  '_data.py',
  '_describe.py',
  '_distances.py',
  '_drawing.py',
  '_faults.py',
  '_fitting.py',
  '_forms.py',
  '_functions.py',
  '_isodata.py',
  '_kmeans.py',
  '_labels.py',
  '_metric.py',
  '_minibatch.py',
  '_model.py',
  '_moments.py',
  '_parameters.py',
  '_pilot.py',
  '_plane.py',
  '_regrouping.py',
  '_reports.py',
  '_saving.py',
  '_selection.py',
  '_silhouette.py',
  '_sklearn.py',
  '_splitting.py',
  '_starts.py',
  '_stream.py',
  '_summary.py',
  '_tables.py',
  '_threads.py',
  '_tree.py',
  '_weights.py',
  'cython_api.pxd',
  'cython_api.pyi',
  'metrics.py',
  'plot.py',
  'py.typed',
  subdir: 'kmeans_c',
)

python.install_sources(
  '_dask/__init__.py',
  '_dask/blocks.py',
  '_dask/fitting.py',
  '_dask/lloyd.py',
  '_dask/results.py',
  '_dask/seeding.py',
  '_dask/steps.py',
  subdir: 'kmeans_c/_dask',
)

source = meson.project_source_root() / 'src'
declarations = [fs.copyfile('__init__.py', '__init__.pxd'), fs.copyfile('cython_api.pxd')]
subdir('_core')

# Neither is optional: a build without threads or tiles would only be slow.
libomp = get_option('libomp')
if libomp == ''
  openmp = dependency('openmp', language: 'c')
else
  libomp = meson.project_source_root() / libomp
  is_windows = host_machine.system() == 'windows'
  openmp = declare_dependency(
    compile_args: ['-Xclang', '-fopenmp', '-I' + libomp / 'include'],
    dependencies: cc.find_library(is_windows ? 'libomp' : 'omp', dirs: libomp / 'lib'),
    link_args: is_windows ? [] : ['-Wl,-rpath,' + libomp / 'lib'],
  )
endif
assert(cc.get_define('_OPENMP', dependencies: openmp) != '', 'The compiler ignores OpenMP.')
can_pause = cc.has_function('omp_pause_resource_all', dependencies: openmp)
needs = {
  'bindings': declare_dependency(compile_args: '-DKMEANS_C_VERSION="@0@"'.format(meson.project_version())),
  'tiles': simd,
  'threads': [openmp, declare_dependency(compile_args: '-DCAN_PAUSE=@0@'.format(can_pause.to_int()))],
}

bounds_checks = get_option('bounds_checks').to_string('True', 'False')
foreach name : core + ['bindings', 'cython_api']
  package = name == 'cython_api' ? 'kmeans_c' : 'kmeans_c._core'
  generated = custom_target(
    input: source / name + '.pyx',
    output: name + '.c',
    depends: declarations,
    depfile: name + '.c.dep',
    command: [
      find_program('cython'),
      '-3',
      '--depfile',
      f'--module-name=@package@.@name@',
      '--include-dir=' + meson.project_build_root(),
      f'--directive=boundscheck=@bounds_checks@,wraparound=False,cdivision=True,auto_pickle=False',
      '--output-file=@OUTPUT@',
      '@INPUT@',
    ],
  )
  python.extension_module(
    name,
    generated,
    dependencies: [needs.get(name, []), cc.find_library('m', required: false)],
    c_args: cc.get_supported_arguments(
      '-Wno-unused-parameter',  # in Cython's own support code
      '-fno-tree-slp-vectorize',  # a sum and its error in one vector would make each step wait for the last
    ),
    override_options: 'werror=false',
    include_directories: '../src/simd',
    limited_api: '3.15',
    install: true,
    subdir: package.replace('.', '/'),
  )
endforeach
