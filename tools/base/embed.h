/* Puts a text file of the source tree into the program. The compiler's dependency tracking does not
 * see such a file, so the folder's Makefile.inc must name it as a prerequisite. */
#ifndef WARPTRACE_BASE_EMBED_H
#define WARPTRACE_BASE_EMBED_H

/* Defines `name` as the file's text, with a NUL after it. */
#define EMBED_TEXT(name, path)                                                    \
    __asm__(".pushsection .rodata\n.hidden " #name "\n" #name ": .incbin \"" path \
            "\"\n.byte 0\n.popsection");                                          \
    extern const char name[]

#endif
