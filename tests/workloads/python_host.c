/* Embeds Python. The main thread deletes the state of a worker, which then makes a mark. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

void work(void);
void Py_Initialize(void);
void *PyInterpreterState_Main(void);
void *PyThreadState_New(void *interpreter);
void PyThreadState_Clear(void *state);
void PyThreadState_Delete(void *state);

static void *state;
static sem_t is_made, is_deleted;

static void *run(void *unused)
{
    state = PyThreadState_New(PyInterpreterState_Main());
    sem_post(&is_made);
    sem_wait(&is_deleted);
    work();
    return unused;
}

int main(void)
{
    pthread_t worker;
    sem_init(&is_made, 0, 0);
    sem_init(&is_deleted, 0, 0);
    Py_Initialize();
    pthread_create(&worker, NULL, run, NULL);
    sem_wait(&is_made);
    PyThreadState_Clear(state);
    PyThreadState_Delete(state);
    /* The allocator now gives the state's memory to one of these. */
    static void *blocks[64];
    for (size_t i = 0; i < 64; i++)
        if ((blocks[i] = malloc(16 * i + 8)))
            memset(blocks[i], 'A', 16 * i + 8);
    sem_post(&is_deleted);
    return pthread_join(worker, NULL);
}
