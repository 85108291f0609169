/* Stands in for the CUDA driver and the Sanitizer library, to try the memory probe's order of locks
 * without a GPU. While a launch is being measured, another thread destroys what the argument names,
 * and tells the probe of it under the driver's lock. It must get its turn before the next launch.
 */
#include "config.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sanitizer.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define HEAD_START_US 200000 /* for the other thread */

__attribute__((used)) static const char release[] = SANITIZER_MARK;
static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
static Sanitizer_CallbackFunc callback;
static const char *victim;
static pthread_t destroyer;
static bool is_dead[3]; /* a stream's handle points here */
static atomic_bool has_started, has_had_turn;
static int watches;

static void tell_call(Sanitizer_CallbackId id, Sanitizer_ApiCallbackSite site, CUfunction function)
{
    CUfunction arguments[16] = {function};
    Sanitizer_CallbackData call = {.callbackSite = site,
                                   .functionParams = arguments,
                                   .symbolName = "kernel",
                                   .context = (CUcontext)&driver_lock};
    callback(NULL, SANITIZER_CB_DOMAIN_DRIVER_API, id, &call);
}

/* Without a function it is not measured, so its stream stays busy. */
static void launch(CUfunction function, int stream)
{
    Sanitizer_LaunchData data = {.context = (CUcontext)&driver_lock,
                                 .hStream = (Sanitizer_StreamHandle)&is_dead[stream]};
    tell_call(SANITIZER_CBID_DRIVER_API_cuLaunchKernel, SANITIZER_API_ENTER, function);
    pthread_mutex_lock(&driver_lock);
    callback(NULL, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN, &data);
    pthread_mutex_unlock(&driver_lock);
    tell_call(SANITIZER_CBID_DRIVER_API_cuLaunchKernel, SANITIZER_API_EXIT, function);
}

static void destroy_stream(int stream)
{
    Sanitizer_ResourceStreamData data = {.context = (CUcontext)&driver_lock,
                                         .hStream = (Sanitizer_StreamHandle)&is_dead[stream]};
    pthread_mutex_lock(&driver_lock);
    callback(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_STREAM_DESTROY_STARTING,
             &data);
    has_had_turn = is_dead[stream] = true;
    pthread_mutex_unlock(&driver_lock);
}

static void stream(void)
{
    tell_call(SANITIZER_CBID_DRIVER_API_cuStreamDestroy_v2, SANITIZER_API_ENTER, NULL);
    destroy_stream(0);
    tell_call(SANITIZER_CBID_DRIVER_API_cuStreamDestroy_v2, SANITIZER_API_EXIT, NULL);
}

/* A thread's default stream goes with the thread, in no call. */
static void thread(void)
{
    destroy_stream(1);
}

static void module(void)
{
    tell_call(SANITIZER_CBID_DRIVER_API_cuModuleUnload, SANITIZER_API_ENTER, NULL);
    pthread_mutex_lock(&driver_lock);
    callback(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
             &(Sanitizer_ResourceModuleData){.context = (CUcontext)&driver_lock});
    has_had_turn = true;
    pthread_mutex_unlock(&driver_lock);
    tell_call(SANITIZER_CBID_DRIVER_API_cuModuleUnload, SANITIZER_API_EXIT, NULL);
}

static void *destroy(void *unused)
{
    has_started = true;
    run_choice((struct choice[]){CHOICE(stream), CHOICE(thread), CHOICE(module), {0}}, victim);
    return unused;
}

SanitizerResult sanitizerMemset(void *to, int value, size_t count, Sanitizer_StreamHandle stream)
{
    if (watches++ == 0) {
        OK(pthread_create(&destroyer, NULL, destroy, NULL));
        while (!has_started)
            sched_yield();
        usleep(HEAD_START_US);
    }
    pthread_mutex_lock(&driver_lock);
    REQUIRE(!*(bool *)stream);
    memset(to, value, count);
    pthread_mutex_unlock(&driver_lock);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle *subscriber,
                                   Sanitizer_CallbackFunc function, void *user)
{
    *subscriber = user;
    callback = function;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAlloc(CUcontext context, void **memory, size_t size)
{
    *memory = calloc(1, size);
    return context ? SANITIZER_SUCCESS : SANITIZER_ERROR_INVALID_PARAMETER;
}

SanitizerResult succeed(void);

SanitizerResult succeed(void)
{
    return SANITIZER_SUCCESS;
}

#define ALIAS(name, to) __asm__(".globl sanitizer" #name "\n.set sanitizer" #name ", " #to)
ALIAS(AllocHost, sanitizerAlloc);
ALIAS(AddPatches, succeed);
ALIAS(EnableCallback, succeed);
ALIAS(GetFunctionPcAndSize, succeed);
ALIAS(GetResultString, succeed);
ALIAS(MemcpyDeviceToHost, succeed);
ALIAS(MemcpyHostToDeviceAsync, succeed);
ALIAS(PatchInstructions, succeed);
ALIAS(PatchModule, succeed);
ALIAS(SetLaunchCallbackData, succeed);
ALIAS(UnpatchModule, succeed);

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    victim = argv[1];
    void *probe = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    REQUIRE(probe);
    ((int (*)(void))dlsym(probe, "InitializeInjection"))();
    launch(NULL, 0);
    launch(NULL, 1);
    launch((CUfunction)&callback, 0);
    launch(NULL, 2);
    REQUIRE(watches > 0 && has_had_turn);
    OK(pthread_join(destroyer, NULL));
    EXPECT("0", "SELECT count(*) FROM notes");
    return 0;
}
