/* Identifies a process, and the run that it belongs to. Uses libc alone and allocates nothing. */
#ifndef WARPTRACE_FORMAT_IDENTITY_H
#define WARPTRACE_FORMAT_IDENTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RUN_NAME_MAX 63
#define RUN_NAME_RULE "1 to 63 letters, digits, '.', '_' or '-', and no '.' or '-' first"

/* Distinguishes one process from all others, also after its pid has been reused. */
struct process_identity {
    char boot_id[40];
    uint64_t pid_namespace;
    uint64_t start_ticks;
    int64_t pid;
};

struct process_status {
    char state;      /* as in ps: R, S, Z, ... */
    bool is_exiting; /* it will run no more code; of a process, this is about its main thread */
    int64_t parent;
    long threads;
    uint64_t start_ticks;
};

enum liveness {
    PROCESS_ALIVE,
    PROCESS_DEAD,
    PROCESS_ELSEWHERE /* on another host or in another container: it may be alive or dead */
};

/* Reads a small file into a NUL-terminated buffer. Returns its length, or -1. */
ssize_t read_small_file(const char *path, char *buffer, size_t size);

/* `pid` may also be the id of a thread. */
bool process_status_read(int64_t pid, struct process_status *status);
void process_identify_self(struct process_identity *identity);
enum liveness process_liveness(const struct process_identity *identity);

/* Processes in the same mount namespace see the same files. Returns 0 if it is unknown. */
uint64_t mount_namespace(void);

uint64_t random_id(void);

bool run_name_is_valid(const char *name);

bool run_name_is_generated(const char *name);

/* Names the run of a process that has inherited no run name. The name comes from the launcher's
 * job, or is random if there is no launcher. */
void run_name_choose(char name[RUN_NAME_MAX + 1]);

#endif
