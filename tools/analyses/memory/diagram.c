#include "tools/analyses/memory/instruction.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/results/cells.h"

#define SECTORS_PER_ROW 8
#define CELL_BYTES 4
#define CELLS (SECTOR_BYTES / CELL_BYTES)

struct sector {
    int64_t index; /* first, for by_int64 */
    uint32_t used; /* a bit for each byte */
    int first_lane, lanes;
};

/* Returns the sectors that the example's lanes touch, by address. */
static GArray *sectors_of(const struct instruction *instruction)
{
    const struct warp_example *example = &instruction->footprint.example;
    GArray *sectors = ARRAY_OF(struct sector);
    for (int lane = 0; lane < WARP_LANES; lane++) {
        if (!(example->lanes >> lane & 1))
            continue;
        const uint64_t address = example->addresses[lane];
        const struct sector fresh = {(int64_t)(address / SECTOR_BYTES), 0, lane, 0};
        const guint at = array_lower_bound(sectors, fresh.index);
        if (at == sectors->len || g_array_index(sectors, struct sector, at).index != fresh.index)
            g_array_insert_val(sectors, at, fresh);
        struct sector *own = &g_array_index(sectors, struct sector, at);
        own->used |=
            (uint32_t)(((UINT64_C(1) << instruction->width) - 1) << address % SECTOR_BYTES);
        own->lanes++;
    }
    return sectors;
}

static void draw_row(GString *text, const struct sector *sectors, guint first, guint end)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = first; i < end; i++) {
        g_string_append(text, i && sectors[i].index != sectors[i - 1].index + 1 ? "~[" : " [");
        for (int cell = 0; cell < CELLS; cell++) {
            unsigned used = sectors[i].used >> cell * CELL_BYTES & 0xf;
            g_string_append_c(text, used == 0xf ? '#' : used ? '+' : '.');
        }
        g_string_append_c(text, ']');
        g_string_append_printf(
            labels, "  %-9s",
            interned(sectors[i].lanes > 1 ? "lane %d+" : "lane %d", sectors[i].first_lane));
    }
    g_string_append_printf(text, "\n%s\n", g_strchomp(labels->str));
}

static void draw_sectors(GString *text, const struct instruction *instruction, bool is_whole)
{
    g_autoptr(GArray) sectors = sectors_of(instruction);
    guint shown = is_whole ? sectors->len : MIN(sectors->len, SECTORS_PER_ROW);
    g_string_append_printf(text, shown < sectors->len ? "%u of its %u sectors" : "its %u sectors",
                           shown, sectors->len);
    g_string_append(text, " (# used, . wasted, ~ a jump):\n");
    for (guint first = 0; first < shown; first += SECTORS_PER_ROW)
        draw_row(text, &g_array_index(sectors, struct sector, 0), first,
                 MIN(first + SECTORS_PER_ROW, shown));
}

static void draw_banks(GString *text, const struct instruction *instruction)
{
    const struct warp_example *example = &instruction->footprint.example;
    int wanted[SHARED_BANKS] = {0};
    for (int lane = 0; lane < WARP_LANES; lane++) {
        uint64_t word = example->addresses[lane] / BANK_BYTES;
        bool counts = example->lanes >> lane & 1;
        for (int other = 0; other < lane && instruction->op != ACCESS_ATOMIC; other++)
            counts &=
                !(example->lanes >> other & 1) || example->addresses[other] / BANK_BYTES != word;
        for (unsigned part = 0; counts && part * BANK_BYTES < instruction->width; part++)
            wanted[(word + part) % SHARED_BANKS]++;
    }
    g_string_append(text, "the words that it wants from each of the 32 banks:\n");
    for (int bank = 0; bank < SHARED_BANKS; bank++)
        g_string_append_printf(text, wanted[bank] ? " %d" : " .", wanted[bank]);
    g_string_append_c(text, '\n');
}

char *diagram_text(const struct instruction *instruction, bool is_whole)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "One warp's %s, and ", op_name(instruction->op));
    if (instruction->space == SPACE_SHARED)
        draw_banks(text, instruction);
    else
        draw_sectors(text, instruction, is_whole);
    return g_string_free(text, FALSE);
}

json_t *diagram_json(const struct instruction *instruction)
{
    const struct warp_example *example = &instruction->footprint.example;
    json_t *addresses = json_array();
    for (int lane = 0; lane < WARP_LANES; lane++)
        json_array_append_new(
            addresses, cell_if(example->lanes >> lane & 1, (int64_t)example->addresses[lane]));
    json_t *block = json_pack("[III]", (json_int_t)example->block[0], (json_int_t)example->block[1],
                              (json_int_t)example->block[2]);
    return OBJECT_OF("block", block, "first_thread", example->first_thread, "bytes_per_lane",
                     instruction->width, "addresses", addresses);
}
