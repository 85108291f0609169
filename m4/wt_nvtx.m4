# WT_NVTX: NVTX 3, which is headers alone and needs no CUDA.
AC_DEFUN([WT_NVTX],
[WT_OPTION([nvtx], [@<:@=DIR@:>@], [the NVTX 3 headers])
WT_ROOTS([nvtx], [$wt_cuda_include $CUDA_HOME /usr/local/cuda $CONDA_PREFIX /usr/local /usr $wt_fetched],
  [. include])
WT_FIND([wt_found], [nvtx3/nvToolsExt.h], [$wt_dirs])
WT_INCLUDE([NVTX_CPPFLAGS], [$wt_found])
WT_CONCLUDE([nvtx], [NVTX], [NVTX],
  [no nvtx3/nvToolsExt.h; give --with-nvtx=DIR, or let ./bootstrap deps fetch it])])
