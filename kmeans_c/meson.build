python.install_sources(
  '__init__.py',
  '_bisecting.py',
  '_config.py',
  '_data.py',
  '_functions.py',
  '_kmeans.py',
  '_metric.py',
  '_minibatch.py',
  '_model.py',
  '_parameters.py',
  '_reports.py',
  '_saving.py',
  '_sklearn.py',
  '_splitting.py',
  '_starts.py',
  '_stream.py',
  '_summary.py',
  '_threads.py',
  'py.typed',
  subdir: 'kmeans_c',
)

subdir('_core')
