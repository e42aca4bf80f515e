/* SPDX-License-Identifier: GPL-2.0 */
/* What module/ needs of the kernel's headers, for one thread in user space. */
#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int64_t s64;
typedef struct { int counter; } atomic_t;
typedef struct { long counter; } atomic_long_t;
typedef int raw_spinlock_t;
struct rcu_head { void *next, *func; };
struct work_struct { };
struct workqueue_struct;

#define U8_MAX		UINT8_MAX
#define U16_MAX		UINT16_MAX
#define U32_MAX		UINT32_MAX
#define S32_MAX		INT32_MAX
#define USEC_PER_MSEC	1000L
#define NSEC_PER_USEC	1000L
#define NSEC_PER_MSEC	1000000L
#define NSEC_PER_SEC	1000000000L
#define BITS_PER_LONG	64
#define PAGE_SHIFT	12
#define PMD_SHIFT	21
#define NODES_SHIFT	0
#define BIT(n)		(1UL << (n))

#define __read_mostly
#define ____cacheline_aligned_in_smp
#define __acquires(...)
#define __releases(...)
#define __printf(...)
#define likely(x)	(x)
#define data_race(x)	(x)	/* One thread has none. */

#define min(a, b)	({ __auto_type a_ = (a) + 0; __auto_type b_ = (b) + 0; MIN(a_, b_); })
#define max(a, b)	({ __auto_type a_ = (a) + 0; __auto_type b_ = (b) + 0; MAX(a_, b_); })
#define __ffs		__builtin_ctzl
#define __fls(word)	(BITS_PER_LONG - 1 - __builtin_clzl(word))
#define DIV_ROUND_UP	howmany
#define min_t(type, a, b)		min((type)(a), (type)(b))
#define max_t(type, a, b)		max((type)(a), (type)(b))
#define clamp(n, low, high)		min(max(n, low), high)
#define clamp_t(type, n, low, high)	clamp((type)(n), (type)(low), (type)(high))
#define ilog2(n)			(63 - __builtin_clzl(n))
#define roundup_pow_of_two(n)		BIT(ilog2((n) - 1) + 1)
#define GOLDEN_RATIO_64			0x61c8864680b583ebUL
#define hash_64(n, bits)		((n) * GOLDEN_RATIO_64 >> (64 - (bits)))
#define hash_32(n, bits)		((u32)((n) * 0x61c88647U) >> (32 - (bits)))
#define vzalloc(size)			calloc(1, size)
#define vfree				free

#define barrier()
#define READ_ONCE(x)			(x)
#define WRITE_ONCE(x, n)		((x) = (n))
#define smp_load_acquire(p)		(*(p))	/* One thread needs no barrier. */
#define smp_store_release(p, n)		(*(p) = (n))	/* Likewise */
#define xchg(p, n)			__sync_lock_test_and_set(p, n)
#define cmpxchg				__sync_val_compare_and_swap
#define test_bit(n, p)			(*(p) & BIT(n))
#define set_bit(n, p)			(*(p) |= BIT(n))
#define clear_bit(n, p)			(*(p) &= ~BIT(n))
#define test_and_set_bit(n, p)		(__sync_fetch_and_or(p, BIT(n)) & BIT(n))
#define test_and_set_bit_lock		test_and_set_bit
#define clear_bit_unlock		clear_bit
#define ATOMIC_INIT(n)			{ n }
#define atomic_read(a)			((a)->counter)
#define atomic_set(a, n)		((a)->counter = (n))
#define atomic_inc_return(a)		(++(a)->counter)
#define atomic_long_read		atomic_read
#define atomic_long_set			atomic_set
#define atomic_long_add(n, a)		((a)->counter += (n))
#define atomic_long_add_return		atomic_long_add
#define atomic_long_xchg(a, n)		xchg(&(a)->counter, n)
#define raw_spin_lock_irqsave(lock, flags)	((flags) = (*(lock))++)
#define raw_spin_trylock_irqsave(lock, flags)	(!raw_spin_lock_irqsave(lock, flags))
#define raw_spin_unlock_irqrestore(lock, flags)	(*(lock) = (flags))
#define DEFINE_MUTEX(name)		int name
#define mutex_lock(lock)		((*(lock))++)
#define mutex_unlock(lock)		((*(lock))--)
#define rcu_read_lock()
#define rcu_read_unlock()
#define DECLARE_PER_CPU(type, name)	extern type name
#define this_cpu_add(x, n)		((x) += (n))

extern u64 clock_ns;
#undef HZ
#define HZ				1000
#define jiffies				(clock_ns / NSEC_PER_MSEC)
#define msecs_to_jiffies(ms)		(ms)
#define ktime_get_mono_fast_ns()	clock_ns
#define ktime_get_seconds()		(clock_ns / NSEC_PER_SEC)

/* The sampler's is the only one. */
struct delayed_work {
	void (*fn)(struct work_struct *work);
	u64 due_ns;
};

extern struct delayed_work *queued_work;
#define DECLARE_DEFERRABLE_WORK(name, fn)	struct delayed_work name = { fn }
#define queue_delayed_work(queue, work, delay)	\
	((void)sizeof(queue), (queued_work = (work))->due_ns = clock_ns + (delay) * NSEC_PER_MSEC)
#define mod_delayed_work			queue_delayed_work
#define cancel_delayed_work_sync(...)		abort()

#define pr_warn_ratelimited(...)

#define TRACE_EVENT(...)
#define trace_memcg_heat_level_enabled()	false
#define trace_memcg_heat_level(...)		abort()
