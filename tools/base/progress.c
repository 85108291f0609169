#include "tools/base/progress.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DELAY_US G_USEC_PER_SEC
#define TICK_US 200000

static struct {
    GMutex lock;
    GCond stopped;
    GThread *ticker;
    const char *what; /* NULL while no step runs */
    int64_t total, began;
    _Atomic int64_t done;
    int shown; /* the number of characters on the screen */
} line;

static void show(const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int length = (int)strlen(text);
    length = size.ws_col ? MIN(length, size.ws_col - 1) : length;
    if (length || line.shown)
        fprintf(stderr, "\r%-*.*s\r", line.shown, length, text);
    line.shown = length;
}

static void draw(void)
{
    const int64_t worked = g_get_monotonic_time() - line.began;
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    char share[32] = "";
    char text[160];
    if (worked < DELAY_US || (foreground > 0 && foreground != getpgrp()))
        return;
    if (line.total > 0)
        snprintf(share, sizeof share, ", %d%%", (int)MIN(100, 100 * line.done / line.total));
    snprintf(text, sizeof text, "warptrace: %s%s (%d s)", line.what, share,
             (int)(worked / G_USEC_PER_SEC));
    show(text);
}

static void *tick(void *unused)
{
    g_mutex_lock(&line.lock);
    while (line.what) {
        draw();
        g_cond_wait_until(&line.stopped, &line.lock, g_get_monotonic_time() + TICK_US);
    }
    show("");
    g_mutex_unlock(&line.lock);
    return unused;
}

void progress_start(const char *what, int64_t total)
{
    g_mutex_lock(&line.lock);
    line.what = what;
    line.total = total;
    line.done = 0;
    line.began = line.began ? line.began : g_get_monotonic_time();
    if (!line.ticker && isatty(STDERR_FILENO))
        line.ticker = g_thread_try_new("progress", tick, NULL, NULL);
    g_mutex_unlock(&line.lock);
}

void progress_add(int64_t done)
{
    line.done += done;
}

void progress_stop(void)
{
    g_mutex_lock(&line.lock);
    GThread *ticker = g_steal_pointer(&line.ticker);
    line.what = NULL;
    g_cond_signal(&line.stopped);
    g_mutex_unlock(&line.lock);
    if (ticker)
        g_thread_join(ticker);
}
