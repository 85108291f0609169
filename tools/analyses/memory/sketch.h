#include "tools/analyses/memory/instruction.h" /* TRANSITION: include that header instead. */
