project('driver', 'c', 'cython')

python = import('python').find_installation(pure: false)
python.extension_module('driver', 'driver.pyx', dependencies: dependency('openmp', language: 'c'))
