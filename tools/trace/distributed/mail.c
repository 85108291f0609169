#include "tools/trace/distributed/mail.h"

struct mail mail_new(struct team team, guint tag, size_t record_size)
{
    return (struct mail){team, tag, g_array_new(FALSE, FALSE, (guint)record_size),
                         team_wires_new(team)};
}

void mail_clear(struct mail *mail)
{
    g_array_unref(mail->own);
    team_wires_free(mail->team, mail->others);
}

void mail_post(struct mail *mail, guint to, const void *record)
{
    if (to == mail->team.rank)
        g_array_append_vals(mail->own, record, 1);
    else
        wire_bytes(&mail->others[to], (void *)record, g_array_get_element_size(mail->own));
}

void mail_post_to_all(struct mail *mail, const void *record)
{
    for (guint rank = 0; rank < mail->team.size; rank++)
        mail_post(mail, rank, record);
}

/* The flags follow the records. */
GArray *mail_deliver(struct mail *mail, unsigned *flags)
{
    const guint size = g_array_get_element_size(mail->own);
    GArray *records = mail->own;
    mail->own = g_array_new(FALSE, FALSE, size);
    for (guint rank = 0; rank < mail->team.size; rank++)
        wire_bytes(&mail->others[rank], &(unsigned){flags ? *flags : 0}, sizeof *flags);
    team_exchange(mail->team, mail->tag, mail->others);
    for (struct wire *wire = mail->others; wire < mail->others + mail->team.size; wire++) {
        wire->at = wire->size - sizeof *flags;
        g_array_append_vals(records, wire->data, (guint)(wire->at / size));
        if (flags)
            *flags |= WIRED(wire, *flags);
        wire_clear(wire);
    }
    return records;
}

GArray *mail_collect(struct team team, const void *record, size_t size)
{
    SCOPED(mail) mail = mail_new(team, MAIN_TAG, size);
    mail_post_to_all(&mail, record);
    return mail_deliver(&mail, NULL);
}

bool mail_any(struct team team, bool is_true)
{
    SCOPED(mail) mail = mail_new(team, MAIN_TAG, 1);
    unsigned flags = is_true;
    g_array_unref(mail_deliver(&mail, &flags));
    return flags;
}
