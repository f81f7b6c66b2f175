#include "record/file_label.h"

#define TIMELINE_MAX_NS (UINT64_C(1) << 62)

/* After its size, so that a reader can pass over it, and over fields that are added later. */
void file_label_put(bytes *out, const struct file_label *label)
{
	bytes fields = { 0 };

	if (label) {
		wire_put(&fields, label->folder);
		wire_put(&fields, label->number);
		wire_put(&fields, label->start.timeline_ns);
		wire_put(&fields, label->start.wall_ns);
		wire_put(&fields, label->start.boot);
		wire_put(&fields, label->start.boot_ns);
		wire_put(&fields, label->origin_ticks);
		wire_put(&fields, label->gap_ns);
	}
	wire_put(out, fields.n);
	vec_each(byte, &fields)
		*vec_push(out) = *byte;
	vec_free(&fields);
}

struct file_label file_label_get(struct cursor *in)
{
	struct cursor fields = wire_take(in, wire_get(in, UINT16_MAX));
	struct file_label label;

	label.folder = wire_get(&fields, UINT64_MAX);
	label.number = wire_get(&fields, UINT64_MAX);
	label.start.timeline_ns = wire_get(&fields, TIMELINE_MAX_NS);
	label.start.wall_ns = wire_get(&fields, INT64_MAX);
	label.start.boot = wire_get(&fields, UINT64_MAX);
	label.start.boot_ns = wire_get(&fields, INT64_MAX);
	label.origin_ticks = wire_get(&fields, UINT64_MAX);
	label.gap_ns = wire_get(&fields, TIMELINE_MAX_NS);
	return fields.failed ? (struct file_label){ 0 } : label;
}
