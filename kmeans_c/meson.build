python.install_sources(
  '__init__.py',
  '_config.py',
  '_data.py',
  '_functions.py',
  '_kmeans.py',
  '_model.py',
  '_parameters.py',
  '_sklearn.py',
  '_threads.py',
  'py.typed',
  subdir: 'kmeans_c',
)

subdir('_core')
