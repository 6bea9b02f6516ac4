// Penalised normal equations, (G + R' D R) m = r, one system in each lane.
//
// Nothing pivots or iterates, so every lane takes the same path. Matrices are n x n, stored by
// rows; symmetric ones use their lower triangle. The root R is shared by all lanes, and null
// stands for the identity.
#pragma once

#include "math/lanes.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE V dot(Column<V> a, Column<V> b, int n) {
  V even{}, odd{};
  for (int i = 0; i + 1 < n; i += 2) {
    even = mul_add(a[i], b[i], even);
    odd = mul_add(a[i + 1], b[i + 1], odd);
  }
  return (n % 2 ? mul_add(a[n - 1], b[n - 1], even) : even) + odd;
}

template <class V>
RESPECTRA_INLINE void add_multiple(Column<V> target, V factor, Column<V> source, int n) {
  for (int i = 0; i < n; ++i) target[i] = mul_add(factor, source[i], target[i]);
}

// Adds R' D R to `a`, where `diagonal(k)` gives D.
template <class V, class Diagonal>
RESPECTRA_INLINE void add_penalty(Column<V> a, int n, const double* root, Diagonal diagonal) {
  for (int k = 0; k < n; ++k) {
    const V penalty = diagonal(k);
    if (!root) {
      a[k * n + k] += penalty;
      continue;
    }
    const double* row = root + k * n;
    for (int i = 0; i < n; ++i) {
      if (row[i] == 0) continue;
      const V factor = penalty * row[i];
      for (int j = 0; j <= i; ++j) a[i * n + j] = mul_add(factor, splat<V>(row[j]), a[i * n + j]);
    }
  }
}

// Replaces `a` by its Cholesky factor L, with reciprocals on the diagonal. A variable that the
// earlier ones explain to within rounding gets a zero there, and so a zero coefficient.
template <class V>
RESPECTRA_INLINE void factorise(Column<V> a, int n) {
  constexpr double kLeastPivot = 2e-15;
  for (int i = 0; i < n; ++i) {
    const Column<V> row = a.from(i * n);
    for (int j = 0; j < i; ++j) row[j] = (row[j] - dot(row, a.from(j * n), j)) * a[j * n + j];
    const V pivot = row[i] - dot(row, row, i);
    row[i] = pivot > row[i] * kLeastPivot ? 1 / sqrt(abs(pivot)) : V{};
  }
}

// x = inverse(L) x.
template <class V>
RESPECTRA_INLINE void substitute_forward(Column<V> factor, int n, Column<V> x) {
  for (int i = 0; i < n; ++i) x[i] = (x[i] - dot(factor.from(i * n), x, i)) * factor[i * n + i];
}

// x = inverse(L') x.
template <class V>
RESPECTRA_INLINE void substitute_back(Column<V> factor, int n, Column<V> x) {
  for (int i = n - 1; i >= 0; --i) {
    x[i] *= factor[i * n + i];
    add_multiple(x, -x[i], factor.from(i * n), i);
  }
}

// Householder reduction of `a` to tridiagonal form, whose subdiagonal goes to `off[1..n)`. Row i
// keeps, left of the diagonal, the u of its reflection I - u u'. `work` holds n values.
template <class V>
RESPECTRA_INLINE void tridiagonalise(Column<V> a, int n, Column<V> off, Column<V> work) {
  for (int i = n - 1; i > 0; --i) {
    const Column<V> u = a.from(i * n);
    const V square = dot(u, u, i);
    off[i] = u[i - 1] < 0 ? sqrt(square) : -sqrt(square);
    const V half_norm = square - u[i - 1] * off[i];
    const V scale = half_norm > 1e-200 ? 1 / sqrt(half_norm) : V{};
    u[i - 1] -= off[i];
    for (int j = 0; j < i; ++j) u[j] *= scale;
    for (int j = 0; j < i; ++j) {
      work[j] = dot(a.from(j * n), u, j + 1);
      add_multiple(work, u[j], a.from(j * n), j);
    }
    add_multiple(work, dot(work, u, i) * -0.5, u, i);
    for (int j = 0; j < i; ++j) {
      const Column<V> row = a.from(j * n);
      const V along = -u[j], across = -work[j];
      for (int k = 0; k <= j; ++k) row[k] = mul_add(along, work[k], mul_add(across, u[k], row[k]));
    }
  }
}

// The solutions for D = penalty x I, at O(n^2) each after one O(n^3) decomposition.
//
// With G + anchor R'R = L L' and anchor inverse(L) R'R inverse(L') = Q T Q', the matrix is
// L Q (I + (penalty / anchor - 1) T) Q' L'. T's eigenvalues lie in [0, 1], so about 14 decades on
// either side of the anchor are resolved. Reducing G alone would resolve 14 in all.
template <class V>
class RidgePath {
 public:
  RESPECTRA_INLINE static constexpr int workspace(int n) { return 2 * n * n + 2 * n; }

  // Decomposes `gram` and transforms `rhs`, both in place.
  RESPECTRA_INLINE RidgePath(Column<V> gram, Column<V> rhs, int n, const double* root, V anchor,
                             Column<V> workspace)
      : n_(n),
        anchor_(anchor),
        factor_(gram),
        rhs_(rhs),
        reduced_(workspace),
        off_(workspace.from(2 * n * n)),
        work_(off_.from(n)) {
    add_penalty(factor_, n, root, [=](int) { return anchor; });
    factorise(factor_, n);
    whiten_penalty(root, workspace.from(n * n));
    tridiagonalise(reduced_, n, off_, work_);
    substitute_forward(factor_, n, rhs_);
    for (int i = n - 1; i > 0; --i) reflect(i, rhs_);
  }

  RESPECTRA_INLINE void solve(V penalty, Column<V> x) const {
    const V shift = penalty / anchor_ - 1;
    // The Thomas algorithm. `work_` keeps the reciprocal pivots.
    for (int i = 0; i < n_; ++i) {
      V pivot = mul_add(shift, reduced_[i * n_ + i], splat<V>(1));
      x[i] = rhs_[i];
      if (i > 0) {
        const V ratio = shift * off_[i] * work_[i - 1];
        pivot -= ratio * shift * off_[i];
        x[i] -= ratio * x[i - 1];
      }
      work_[i] = 1 / max(pivot, splat<V>(1e-16));
    }
    x[n_ - 1] *= work_[n_ - 1];
    for (int i = n_ - 2; i >= 0; --i) x[i] = (x[i] - shift * off_[i + 1] * x[i + 1]) * work_[i];
    for (int i = 1; i < n_; ++i) reflect(i, x);
    substitute_back(factor_, n_, x);
  }

 private:
  // reduced = Y Y' for Y = sqrt(anchor) inverse(L) R'.
  RESPECTRA_INLINE void whiten_penalty(const double* root, Column<V> y) const {
    const V scale = sqrt(anchor_);
    for (int i = 0; i < n_; ++i) {
      const Column<V> row = y.from(i * n_);
      for (int k = 0; k < n_; ++k) row[k] = scale * (root ? root[k * n_ + i] : double(k == i));
      for (int j = 0; j < i; ++j) add_multiple(row, -factor_[i * n_ + j], y.from(j * n_), n_);
      for (int k = 0; k < n_; ++k) row[k] *= factor_[i * n_ + i];
      for (int j = 0; j <= i; ++j) reduced_[i * n_ + j] = dot(row, y.from(j * n_), n_);
    }
  }

  RESPECTRA_INLINE void reflect(int i, Column<V> x) const {
    const Column<V> u = reduced_.from(i * n_);
    add_multiple(x, -dot(u, x, i), u, i);
  }

  int n_;
  V anchor_;
  Column<V> factor_, rhs_, reduced_, off_, work_;
};

// Calls `write(step, solution)` for each of `path` ridges `penalty(step)`. If `path` is 0, there is
// one solution, with `penalty(k)` on the kth penalised coefficient. `gram` and `rhs` are destroyed;
// `work` holds n values and, for a path, its workspace.
template <class V, class Penalty, class Write>
RESPECTRA_INLINE void solve_ridges(Column<V> gram, Column<V> rhs, Column<V> work, int n,
                                   const double* root, int path, Penalty penalty, Write write) {
  if (!path) {
    add_penalty(gram, n, root, penalty);
    factorise(gram, n);
    substitute_forward(gram, n, rhs);
    substitute_back(gram, n, rhs);
    return write(0, rhs);
  }
  V least = penalty(0), most = least;
  for (int step = 1; step < path; ++step) {
    least = min(least, penalty(step));
    most = max(most, penalty(step));
  }
  const RidgePath<V> ridges(gram, rhs, n, root, sqrt(least) * sqrt(most), work.from(n));
  for (int step = 0; step < path; ++step) {
    ridges.solve(penalty(step), work);
    write(step, work);
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
