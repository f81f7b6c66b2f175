// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Who wakes a thread. An interrupt runs in whichever task it meets, so the programs note when a CPU is in one, and in
 * which kind. A packet that a task sends to this machine is received in an interrupt too, and is traced to its sender.
 */
#pragma once

#include "source/bpf/task_causes_tables.bpf.h"

#define PACKETS 4096 /* on their way at one time; a power of two */

/* The kernel's numbers, plus one. */
enum {
	TIMER_SOFTIRQ = 2,
	NET_TX_SOFTIRQ,
	NET_RX_SOFTIRQ,
	BLOCK_SOFTIRQ,
	IRQ_POLL_SOFTIRQ,
};

struct sent_packet {
	__u64 address;
	struct task_identity sender;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PACKETS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sent_packet));
} packets SEC(".maps");

static __always_inline struct causes_cpu *this_causes_cpu(void)
{
	return causes_cpu(bpf_get_smp_processor_id());
}

static __always_inline __u32 cause_of_interrupt(const struct causes_cpu *own)
{
	if (own->in_timer)
		return CAUSE_TIMER;
	if (own->in_interrupt)
		return CAUSE_OTHER;
	if (own->softirq == TIMER_SOFTIRQ)
		return CAUSE_TIMER;
	if (own->softirq == NET_TX_SOFTIRQ || own->softirq == NET_RX_SOFTIRQ)
		return CAUSE_NETWORK;
	return own->softirq == BLOCK_SOFTIRQ || own->softirq == IRQ_POLL_SOFTIRQ ? CAUSE_DISK : CAUSE_OTHER;
}

/* For whom this CPU works at the moment. */
static __always_inline void identify_actor(const struct causes_cpu *own, struct task_identity *actor)
{
	if (!own->in_timer && !own->in_interrupt && !own->softirq) {
		identify_running_task(actor);
		actor->tid = actor->tid ?: CAUSE_OTHER;
	} else if (cause_of_interrupt(own) == CAUSE_NETWORK && own->sender.pid) {
		*actor = own->sender;
	} else {
		*actor = (struct task_identity){ .tid = cause_of_interrupt(own) };
	}
}

/* A device's driver may finish its work in a timer, in any interrupt, or in a thread of the kernel's. */
static __always_inline void identify_waker(const struct causes_cpu *own, struct task_causes_thread *thread)
{
	struct task_identity *waker = &thread->wait.waker;

	identify_actor(own, waker);
	if (thread->wait.is_for_disk && (!waker->pid || (OWN_FIELD(__u32, config.offsets.flags) & PF_NO_USER_MODE)))
		*waker = (struct task_identity){ .tid = CAUSE_DISK };
	/* The kernel has answered the thread's own packet. */
	if (waker->tid == thread->tid && own->softirq)
		*waker = (struct task_identity){ .tid = CAUSE_NETWORK };
}

static __always_inline void note_interrupt(struct bpf_raw_tracepoint_args *context __attribute__((unused)), int is_in)
{
	struct causes_cpu *own = this_causes_cpu();

	if (own)
		own->in_interrupt = is_in;
}

static __always_inline void note_timer(struct bpf_raw_tracepoint_args *context __attribute__((unused)), int is_in)
{
	struct causes_cpu *own = this_causes_cpu();

	if (own)
		own->in_timer = is_in;
}

/* Argument: its number. */
static __always_inline void note_softirq(struct bpf_raw_tracepoint_args *context, int is_in)
{
	struct causes_cpu *own = this_causes_cpu();

	if (!own)
		return;
	own->softirq = is_in ? context->args[0] + 1 : 0;
	own->sender.pid = 0;
}

/* The loader attaches the first two to the interrupts between x86's CPUs as well. */
PROGRAM(on_interrupt, "irq_handler_entry", note_interrupt, 1)
PROGRAM(on_interrupt_end, "irq_handler_exit", note_interrupt, 0)
PROGRAM(on_timer, "hrtimer_expire_entry", note_timer, 1)
PROGRAM(on_timer_end, "hrtimer_expire_exit", note_timer, 0)
PROGRAM(on_softirq, "softirq_entry", note_softirq, 1)
PROGRAM(on_softirq_end, "softirq_exit", note_softirq, 0)

static __always_inline struct sent_packet *place_of_packet(__u64 address)
{
	__u32 index = hash_address(address) >> 8 & (PACKETS - 1);

	return bpf_map_lookup_elem(&packets, &index);
}

/* Argument: a packet that loopback, a veth pair or the like hands back to this machine. */
SEC("raw_tp/netif_rx")
int on_send(struct bpf_raw_tracepoint_args *context)
{
	struct causes_cpu *own = this_causes_cpu();
	struct sent_packet *packet = place_of_packet(context->args[0]);

	if (own && packet) {
		identify_actor(own, &packet->sender);
		packet->address = context->args[0];
	}
	return 0;
}

/* Argument: any packet. */
SEC("raw_tp/netif_receive_skb")
int on_receive(struct bpf_raw_tracepoint_args *context)
{
	struct causes_cpu *own = this_causes_cpu();
	struct sent_packet *packet = place_of_packet(context->args[0]);

	if (!own || !packet)
		return 0;
	own->sender.pid = 0;
	if (packet->address == context->args[0]) {
		own->sender = packet->sender;
		packet->address = 0;
	}
	return 0;
}
