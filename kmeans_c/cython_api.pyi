"""For Cython code only: see cython_api.pxd."""
