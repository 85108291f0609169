PROGRAMS = start solution
include ../lesson.mk

NCCL_HOME ?= $(CUDA_HOME)
FOLDERS = $(sort $(CUDA_HOME)/lib64 $(NCCL_HOME)/lib64 $(NCCL_HOME)/lib)

$(PROGRAMS): %: %.c $(HEADERS)
	$(MPICC) $(CFLAGS) -I.. -isystem $(CUDA_HOME)/include -isystem $(NCCL_HOME)/include -o $@ $< \
		$(FOLDERS:%=-L%) $(foreach folder,$(FOLDERS),-Xlinker -rpath=$(folder)) -l:libnccl.so.2 -lcudart -lm
