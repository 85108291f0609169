/* Stands for the Sanitizer API's library in a release that the probe was not built for. */
const char release[] = "Cuda compilation tools, release 99.9, V99.9.1";
