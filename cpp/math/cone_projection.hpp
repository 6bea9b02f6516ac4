// The nearest point of a polyhedral cone, by the dual active-set method of Goldfarb and Idnani
// (1983). The distance only grows from step to step, so a hopeless search can stop early.
#pragma once

#include "math/stage.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// Faces, each with a force that is not negative.
template <int Most>
struct Support {
  int count = 0;
  int faces[Most];
  double forces[Most];
};

// The points whose product with each column of (size, faces) `normals` is not negative.
// `Most` bounds `size`. `faces` is a multiple of `kRowAlignment`; columns of zeros are harmless.
template <int Most>
class ConeProjection {
 public:
  RESPECTRA_INLINE ConeProjection(const double* normals, int size, int faces)
      : normals_(normals), size_(size), faces_(faces) {}

  // Moves `point` to within `tolerance` of every face, and gives the square of the distance, or
  // gives up with a value of at least `budget`.
  RESPECTRA_INLINE double project(double* point, double tolerance, double budget) {
    double square = 0;
    // Rounding could make a degenerate vertex cycle; no sound search takes nearly this long.
    for (int round = 0; round < 16 * (size_ + faces_) && square < budget; ++round) {
      double value = -tolerance;
      const int face = lowest_face(point, value);
      if (face < 0) break;
      if (!reach(face, value, point, square)) break;
    }
    return square;
  }

  // The faces that hold the projected point.
  RESPECTRA_INLINE void copy_support(Support<Most>& support) const {
    support.count = count_;
    for (int j = 0; j < count_; ++j) {
      support.faces[j] = active_[j];
      support.forces[j] = max(forces_[j], 0.0);
    }
  }

  // A lower bound on what `project` gives. Any mix of faces bounds a half-space that holds the
  // cone, and the support from a similar problem makes that bound close.
  RESPECTRA_INLINE double least_square(const double* point, const Support<Most>& support) const {
    double product = 0, square = 0;
    for (int i = 0; i < size_; ++i) {
      double normal = 0;
      for (int j = 0; j < support.count; ++j) {
        normal = mul_add(support.forces[j], normals_[i * faces_ + support.faces[j]], normal);
      }
      product = mul_add(normal, point[i], product);
      square = mul_add(normal, normal, square);
    }
    return product < 0 ? product * product / square : 0;
  }

 private:
  // The face with the least product, if that is below `value`.
  RESPECTRA_INLINE int lowest_face(const double* point, double& value) const {
    int face = -1;
    for (int first = 0; first < faces_; first += kRowAlignment) {
      double products[kRowAlignment] = {};
      for (int i = 0; i < size_; ++i) {
        const double* row = normals_ + i * faces_ + first;
        for (int f = 0; f < kRowAlignment; ++f)
          products[f] = mul_add(row[f], point[i], products[f]);
      }
      for (int f = 0; f < kRowAlignment; ++f) {
        face = products[f] < value ? first + f : face;
        value = min(products[f], value);
      }
    }
    return face;
  }

  // Splits a face's normal into its parts along the first `count` active faces, and the rest.
  // Gives the square of the rest, or zero if that is only rounding.
  RESPECTRA_INLINE double orthogonalise(int face, int count) {
    double* rest = rests_[count];
    double whole = 0, square = 0;
    for (int i = 0; i < size_; ++i) {
      rest[i] = normals_[i * faces_ + face];
      whole = mul_add(rest[i], rest[i], whole);
    }
    for (int j = 0; j < count; ++j) {
      double part = 0;
      for (int i = 0; i < size_; ++i) part = mul_add(rest[i], rests_[j][i], part);
      parts_[count][j] = part *= inverse_squares_[j];
      for (int i = 0; i < size_; ++i) rest[i] = mul_add(-part, rests_[j][i], rest[i]);
    }
    for (int i = 0; i < size_; ++i) square = mul_add(rest[i], rest[i], square);
    if (count == size_ || !(square > 1e-22 * whole)) return 0;
    inverse_squares_[count] = 1 / square;
    return square;
  }

  // Moves onto a violated face, letting go of any active face that would have to pull.
  RESPECTRA_INLINE bool reach(int face, double value, double* point, double& square) {
    for (double force = 0;;) {
      const double rest = orthogonalise(face, count_);
      double step = rest > 0 ? -value * inverse_squares_[count_] : kInfinity;
      double relief[Most];
      int released = -1;
      for (int j = count_ - 1; j >= 0; --j) {
        relief[j] = parts_[count_][j];
        for (int l = j + 1; l < count_; ++l) relief[j] -= parts_[l][j] * relief[l];
        if (relief[j] > 0 && forces_[j] < step * relief[j]) {
          step = forces_[j] / relief[j];
          released = j;
        }
      }
      if (!(step < kInfinity)) return false;
      if (rest > 0) {
        for (int i = 0; i < size_; ++i) point[i] = mul_add(step, rests_[count_][i], point[i]);
      }
      square += rest * step * (step + 2 * force);
      value += rest * step;
      force += step;
      for (int j = 0; j < count_; ++j) forces_[j] -= step * relief[j];
      if (released < 0) {
        active_[count_] = face;
        forces_[count_++] = force;
        return true;
      }
      release(released);
    }
  }

  RESPECTRA_INLINE void release(int position) {
    --count_;
    for (int j = position; j < count_; ++j) {
      active_[j] = active_[j + 1];
      forces_[j] = forces_[j + 1];
      orthogonalise(active_[j], j);
    }
  }

  const double* normals_;
  int size_, faces_, count_ = 0;
  int active_[Most];
  double forces_[Most], inverse_squares_[Most];
  // Gram-Schmidt of the active normals, then of the one being reached.
  double rests_[Most + 1][Most], parts_[Most + 1][Most];
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
