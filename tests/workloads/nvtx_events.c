/* Every kind of NVTX event that the probe records. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

static void *end_elsewhere(void *range)
{
    nvtxNameOsThreadA((uint32_t)gettid(), "helper");
    nvtxRangePushA("in the helper");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    nvtxRangePop();
    return NULL;
}

static void default_domain(void)
{
    nvtxRangePop(); /* unbalanced, and harmless */
    nvtxRangePushA("outer");
    nvtxRangePushW(L"größe \U0001F600");
    usleep(2000);
    nvtxMarkA("here");
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeId_t range = nvtxRangeStartA("across threads");
    pthread_t helper;
    REQUIRE(pthread_create(&helper, NULL, end_elsewhere, &range) == 0);
    pthread_join(helper, NULL);
    nvtxRangePushA("never popped");

    EXPECT("outer|0|1;größe \U0001F600|1|1;across threads||1;in the helper|0|1;never popped|0|0",
           "SELECT name, depth, end_ns NOTNULL FROM nvtx_ranges WHERE domain ISNULL ORDER BY "
           "start_ns");
    EXPECT("1|1",
           "SELECT r.end_ns - r.start_ns >= 2000000, m.time_ns BETWEEN r.start_ns AND r.end_ns "
           "FROM nvtx_ranges r, nvtx_marks m WHERE r.depth = 1 AND m.name = 'here'");
    EXPECT("helper", "SELECT n.name FROM nvtx_names n JOIN nvtx_ranges r ON r.thread = n.handle "
                     "WHERE kind = 'thread'");
}

static void own_domain(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .category = 7,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered =
                                       nvtxDomainRegisterStringA(domain, "registered")};
    nvtxResourceAttributes_t resource = {.version = NVTX_VERSION,
                                         .size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                         .identifierType = NVTX_RESOURCE_TYPE_GENERIC_HANDLE,
                                         .identifier.ullValue = 99,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = "the lock"};
    nvtxDomainNameCategoryA(domain, 7, "physics");
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(domain, &resource));
    nvtxDomainRangePushEx(domain, &event); /* a stack of its own, above "never popped" */
    nvtxDomainMarkEx(domain, &event);
    nvtxDomainRangePop(domain);
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
    nvtxDomainDestroy(domain);

    EXPECT("registered|0|7|1;registered||7|1",
           "SELECT name, depth, category, end_ns >= start_ns "
           "FROM nvtx_ranges WHERE domain = 'library' ORDER BY start_ns");
    EXPECT("registered", "SELECT name FROM nvtx_marks WHERE domain = 'library'");
    EXPECT("category|7|physics;object|99|the lock",
           "SELECT kind, handle, name FROM nvtx_names WHERE domain = 'library' ORDER BY 1");
}

int main(void)
{
    default_domain();
    own_domain();
    EXPECT("%d||1|0", "SELECT pid, rank, complete, dropped FROM processes", (int)getpid());
    return 0;
}
