PROGRAMS = start solution
include ../lesson.mk
