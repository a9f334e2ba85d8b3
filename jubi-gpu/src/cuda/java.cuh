// Java's arithmetic, where C++ leaves a result undefined or defines another.

typedef long long i64;
typedef unsigned long long u64;

inline unsigned raw(int a) { return a; }
inline u64 raw(i64 a) { return a; }

template <class T> inline T add(T a, T b) { return raw(a) + raw(b); }
template <class T> inline T subtract(T a, T b) { return raw(a) - raw(b); }
template <class T> inline T multiply(T a, T b) { return raw(a) * raw(b); }
template <class T> inline T negate(T a) { return -raw(a); }
template <class T> inline T absolute(T a) { return a < 0 ? negate(a) : a; }
template <class T> inline T divide(T a, T b) { return b == -1 ? negate(a) : a / b; }
template <class T> inline T modulo(T a, T b) { return b == -1 ? 0 : a % b; }
template <class T> inline T shift_left(T a, int by) { return raw(a) << (by & 8 * sizeof(T) - 1); }
template <class T> inline T shift_right(T a, int by) { return a >> (by & 8 * sizeof(T) - 1); }
template <class T> inline T shift_unsigned(T a, int by) { return raw(a) >> (by & 8 * sizeof(T) - 1); }

// The GPU's conversions saturate, but only that from `float` to `int` makes NaN zero.
inline int to_int(float a) { int whole; asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(whole) : "f"(a)); return whole; }
inline int to_int(double a) { return a == a ? __double2int_rz(a) : 0; }
inline i64 to_long(float a) { return a == a ? __float2ll_rz(a) : 0; }
inline i64 to_long(double a) { return a == a ? __double2ll_rz(a) : 0; }

inline int to_bits(float a) { return a == a ? __float_as_int(a) : 0x7fc00000; }
inline i64 to_bits(double a) { return a == a ? __double_as_longlong(a) : 0x7ff8000000000000; }
inline float from_bits(int a) { return __int_as_float(a); }
inline double from_bits(i64 a) { return __longlong_as_double(a); }

// NaN wins, and -0.0 is below 0.0. The instructions order the zeros so; `fmin` need not.
#define EXTREME(name, T, instruction, kind) \
  inline T name(T a, T b) { \
    T result; \
    asm(instruction " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b)); \
    return a == a && b == b ? result : a + b; \
  }
EXTREME(least, double, "min.f64", "d")
EXTREME(most, double, "max.f64", "d")
#if __CUDA_ARCH__ >= 800
inline float least(float a, float b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
inline float most(float a, float b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#else
EXTREME(least, float, "min.f32", "f")
EXTREME(most, float, "max.f32", "f")
#endif

// Where an element of a table lies: in tiles of rows, each stored column by column.
inline i64 cell(int rows, i64 row_length, int row, i64 column) {
  int shift = rows < FEWEST_TILED_ROWS ? 0 : TILE_SHIFT;
  return ((row >> shift) * row_length + column << shift) + (row & (1 << shift) - 1);
}
