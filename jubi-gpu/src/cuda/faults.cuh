// The fault of the lowest iteration of the earliest launch that has one.

// How an iteration ended. Checks are numbered from 1.
struct Fault {
  int check, index, extent;
};

constexpr u64 NONE = ~0ull;

// In the host's memory, so that reading it takes no transfer.
struct Mailbox {
  volatile u64 alarm;
  u64 totals[MOST_TOTALS];
};

struct Status {
  // Added to the number of each launch, so that a graph can be replayed with the same arguments.
  unsigned epoch;
  // How many blocks have added to the totals.
  unsigned finished;
  u64 launch;
  // Each has the iteration in its high half, so the least of each comes from the same iteration.
  u64 check, index, extent;
  Mailbox *mailbox;
  u64 totals[MOST_TOTALS];
};

struct Launch {
  Status *status;
  u64 number;

  u64 identity() const { return number + (u64(status->epoch) << 32); }

  // Whether an earlier launch or a lower iteration has faulted, so that nothing here matters.
  bool is_overtaken(int i) const {
    volatile Status *now = status;
    u64 faulted = now->launch;
    return faulted != NONE && (faulted != identity() || now->check >> 32 < i);
  }

  void report(int i, Fault fault) const {
    if (__builtin_expect(fault.check == 0, 1) || is_overtaken(i)) return;
    u64 iteration = u64(i) << 32;
    status->launch = identity();
    atomicMin(&status->check, iteration | raw(fault.check));
    atomicMin(&status->index, iteration | raw(fault.index));
    atomicMin(&status->extent, iteration | raw(fault.extent));
    status->mailbox->alarm = 1;
  }
};

inline bool is_outside(int index, int extent) { return __builtin_expect(raw(index) >= raw(extent), 0); }

// Whether each index from `first + offset` to `last + offset` is in bounds.
inline bool covers(int extent, int first, i64 last, i64 offset) { return first + offset >= 0 & last + offset < extent; }
