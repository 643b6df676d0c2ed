// The built-in operations. They are ordinary kernels, compiled like any user's.

// A record whose fields do not matter.
template <int Size>
class alignas(Size % 8 == 0   ? 8
              : Size % 4 == 0 ? 4
                              : 1) Bytes {
  char bytes_[Size];
};

template <class T>
void assign(Out<T> target, T value) {
  target = value;
}

template <class T, class Total>
void sum(T x, Sum<Total> total) {
  total.add(x);
}

template <class T>
void least(T x, Min<T> result) {
  result.add(x);
}

template <class T>
void greatest(T x, Max<T> result) {
  result.add(x);
}
