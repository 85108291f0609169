/* Acts as two probes that each write a last record, and ends without running exit handlers. */
#include "libtrace/core/recorder.h"

static void flush_first(void)
{
    warptrace_note(NOTE_UNKNOWN, "first", "flushed one");
}

static void flush_second(void)
{
    warptrace_note(NOTE_UNKNOWN, "second", "flushed two");
}

int main(void)
{
    warptrace_before_close(flush_first);
    warptrace_before_close(flush_second);
    warptrace_name("this record opens the spool");
    _exit(0);
}
