from functools import partial

from thesisbook.build.kernels import Kernels


def execute(path, parameters, folder, variables):
    """Run one notebook as the command would, and return it."""
    kernels = Kernels()
    return kernels.run([partial(kernels.execute, path, parameters, folder, variables)])[0]
