project('driver', 'c', 'cython')

python = import('python').find_installation(pure: false)
# Elsewhere, Python would not find this module's own runtime, so its parallel loop runs on one thread.
openmp = host_machine.system() == 'linux' ? dependency('openmp', language: 'c') : []
python.extension_module('driver', 'driver.pyx', dependencies: openmp)
