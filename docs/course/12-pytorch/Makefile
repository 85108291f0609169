# Python needs no build.
include ../lesson.mk
