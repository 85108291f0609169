/* Tells valgrind about bytes that we only copy, such as padding, and about bytes that it must not
 * read. Outside valgrind this costs a few instructions. */
#ifndef WARPTRACE_CORE_BASE_MEMCHECK_H
#define WARPTRACE_CORE_BASE_MEMCHECK_H

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#define MARK_DEFINED(address, size) (void)VALGRIND_MAKE_MEM_DEFINED(address, size)
#define MARK_UNREADABLE(address, size) (void)VALGRIND_MAKE_MEM_NOACCESS(address, size)
#else
#define MARK_DEFINED(address, size) (void)0
#define MARK_UNREADABLE(address, size) (void)0
#endif

#endif
