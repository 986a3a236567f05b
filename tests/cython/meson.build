project('driver', 'c', 'cython')

python = import('python').find_installation(pure: false)
openmp = dependency('openmp', language: 'c', required: host_machine.system() == 'linux')
python.extension_module('driver', 'driver.pyx', dependencies: openmp)
