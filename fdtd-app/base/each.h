/* Loops over GLib's arrays. */
#ifndef FDTD_BASE_EACH_H
#define FDTD_BASE_EACH_H

#include <glib.h>

/* `item` points at each element of a GArray in turn. */
#define EACH(type, item, array)                      \
    for (type *item = (type *)(void *)(array)->data; \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* `item` is each pointer of a GPtrArray in turn. The body must not `break`. */
#define EACH_POINTER(type, item, array)                              \
    for (guint item##_at = 0; item##_at < (array)->len; item##_at++) \
        for (type *item = (array)->pdata[item##_at]; item; item = NULL)

#endif
