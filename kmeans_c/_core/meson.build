# The declarations in src/ are copied here, as Cython finds a .pxd by its package's path.
core = [
  'band', 'bisecting', 'calls', 'candidates', 'cells', 'centres', 'compact', 'descent', 'elkan', 'fit', 'frame',
  'grouping', 'hartigan', 'inspection', 'job', 'layout', 'line', 'lloyd', 'means', 'members', 'minibatch', 'moments',
  'nearest', 'packing', 'plan', 'pool', 'predict', 'priority', 'reference', 'refine', 'rows', 'running', 'runs',
  'sampling', 'screen', 'seeding', 'silhouette', 'step', 'subset', 'sums', 'swaps', 'threads', 'tiles', 'transform',
  'tree', 'weights',
]

declarations += [fs.copyfile('__init__.py'), fs.copyfile('__init__.py', '__init__.pxd')]
foreach name : core + ['limits']
  declarations += fs.copyfile(source / name + '.pxd')
endforeach

python.install_sources('__init__.py', 'bindings.pyi', subdir: 'kmeans_c/_core')
