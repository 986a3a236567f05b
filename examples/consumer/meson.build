project('quantiser', 'c', 'cython', version: '1.0', default_options: ['buildtype=release'])

# Nothing here mentions kmeans-c: Cython finds cython_api.pxd in the installed package.
import('python').find_installation(pure: false).extension_module('quantiser', 'quantiser.pyx', install: true)
