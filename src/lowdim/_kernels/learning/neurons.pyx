"""Adam's descent on the squared error of a five-layer network.

The four weight matrices lie one after another in a flat array. Each has a row for
each of its inputs and a last row of biases, padded with zeros to a multiple of PAD
columns. The first and the third are followed by tanh.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy, memset
from simd cimport (
    LANES, if_less, load, n_steps, real, require, splat, store, unless_less, vabs,
    vdecay, vec, vrsqrt, vsum,
)
from tiles cimport TALL, WIDE, aligned, tile, zeros

cpdef enum:
    PAD = 16  # Whole vectors, in every build.
    BATCH = 32


cdef struct Layer:
    Py_ssize_t size
    Py_ssize_t stride  # The size, padded.
    real* values  # A row for each row of the batch.
    real* errors  # The loss's derivatives by those values, before any tanh.
    real* weights  # From the layer before.
    real* gradient


cdef void _add_product(
    const real* a, Py_ssize_t across, Py_ssize_t along, const real* b, real* out,
    Py_ssize_t height, Py_ssize_t depth, Py_ssize_t width,
) noexcept nogil:
    """out += a @ b, where the rows of b and of out are `width` long."""
    cdef Py_ssize_t r, c, i, j
    for c in range(n_steps(width, WIDE)):
        for r in range(n_steps(height, TALL)):
            i, j = r * TALL, c * WIDE
            tile(a + i * across, across, along, b + j, width, depth,
                 out + i * width + j, width, height - i, width - j)


cdef void _forward(Layer* before, Layer* layer, Py_ssize_t n, bint bent) noexcept nogil:
    cdef Py_ssize_t i, v, width = layer.stride
    cdef const real* biases = layer.weights + before.size * width
    cdef vec x, decay, size
    for i in range(n):
        for v in range(width // LANES):
            store(layer.values + i * width + v * LANES, load(biases + v * LANES))
    _add_product(before.values, before.stride, 1, layer.weights, layer.values, n,
                 before.size, width)
    if bent:
        for v in range(n * width // LANES):
            x = load(layer.values + v * LANES)
            decay = vdecay(vabs(x + x))
            size = (splat(1) - decay) / (splat(1) + decay)
            store(layer.values + v * LANES, size - if_less(x, splat(0), size + size))


cdef void _differentiate(Layer* before, Layer* layer, Py_ssize_t n) noexcept nogil:
    """gradient = [values before, 1]ᵀ @ errors."""
    cdef Py_ssize_t i, v, width = layer.stride
    cdef vec total
    memset(layer.gradient, 0, before.size * width * sizeof(real))
    _add_product(before.values, 1, before.stride, layer.errors, layer.gradient,
                 before.size, n, width)
    for v in range(width // LANES):
        total = splat(0)
        for i in range(n):
            total += load(layer.errors + i * width + v * LANES)
        store(layer.gradient + before.size * width + v * LANES, total)


cdef void _backward(
    Layer* before, Layer* layer, Py_ssize_t n, bint bent, real* transpose
) noexcept nogil:
    """errors before = errors @ weightsᵀ, times tanh′ = 1 − tanh² if they were bent."""
    cdef Py_ssize_t j, k, width = before.stride
    memset(transpose, 0, layer.size * width * sizeof(real))
    for k in range(before.size):
        for j in range(layer.size):
            transpose[j * width + k] = layer.weights[k * layer.stride + j]
    memset(before.errors, 0, n * width * sizeof(real))
    _add_product(layer.errors, layer.stride, 1, transpose, before.errors, n,
                 layer.size, width)
    if bent:
        for j in range(n * width):
            before.errors[j] *= 1 - before.values[j] * before.values[j]


cdef void _adam(
    real* weights, const real* gradient, real* means, real* squares, Py_ssize_t count,
    real rate, real decay,
) noexcept nogil:
    """The two tiny constants keep a dead weight's averages from turning subnormal."""
    cdef Py_ssize_t v, k
    cdef vec g, mean, square
    for v in range(count // LANES):
        k = v * LANES
        g = load(gradient + k) + splat(decay) * load(weights + k)
        mean = splat(0.9) * load(means + k) + splat(0.1) * g
        mean = unless_less(vabs(mean), splat(1e-20), mean)
        square = splat(0.99) * load(squares + k) + splat(0.01) * (g * g + splat(1e-12))
        store(means + k, mean)
        store(squares + k, square)
        store(weights + k, load(weights + k) - splat(rate) * mean * vrsqrt(square))


def descend(
    real[::1] weights, real[::1] means, real[::1] squares, const Py_ssize_t[::1] sizes,
    const real[:, ::1] rows, const Py_ssize_t[::1] order, const real[::1] rates,
    real penalty,
):
    """One step for each rate, on log(E) + penalty·Σw² for the next BATCH of `order`.

    E is Σ|output − row|², and the gradient is taken times E/2. `means` and `squares`
    are Adam's running averages of the gradient and of its square.
    """
    cdef Layer[5] layers
    cdef Py_ssize_t at, step, i, j, n, count = 0, units = 0, widest = 0
    cdef const Py_ssize_t* chosen
    cdef vec miss, error
    require(sizes.shape[0] == 5 and rates.shape[0] == n_steps(order.shape[0], BATCH))
    require(rows.shape[1] == sizes[0] == sizes[4])
    for i in range(order.shape[0]):
        require(0 <= order[i] < rows.shape[0])
    for at in range(5):
        require(0 < sizes[at] < 2**24)
        layers[at].size, layers[at].stride = sizes[at], n_steps(sizes[at], PAD) * PAD
        units += layers[at].stride
        if at:
            count += (sizes[at - 1] + 1) * layers[at].stride
            widest = max(widest, sizes[at] * layers[at - 1].stride)
    require(weights.shape[0] == means.shape[0] == squares.shape[0] == count)

    cdef real* memory = zeros(count + widest + 2 * BATCH * units)
    cdef real* gradient = aligned(memory)
    cdef real* transpose = gradient + count
    cdef real* room = transpose + widest
    j = 0
    for at in range(5):
        layers[at].values, layers[at].errors = room, room + BATCH * layers[at].stride
        room += 2 * BATCH * layers[at].stride
        if at:
            layers[at].weights, layers[at].gradient = &weights[j], gradient + j
            j += (sizes[at - 1] + 1) * layers[at].stride

    cdef Layer* first = &layers[0]
    cdef Layer* last = &layers[4]
    with nogil:
        for step in range(rates.shape[0]):
            chosen = &order[step * BATCH]
            n = min(<Py_ssize_t>BATCH, order.shape[0] - step * BATCH)
            for i in range(n):
                memcpy(first.values + i * first.stride, &rows[chosen[i], 0],
                       first.size * sizeof(real))
            for at in range(1, 5):
                _forward(&layers[at - 1], &layers[at], n, at % 2)
            error = splat(0)
            for i in range(n * last.stride // LANES):
                miss = load(last.values + i * LANES) - load(first.values + i * LANES)
                store(last.errors + i * LANES, miss)
                error += miss * miss
            for at in range(4, 0, -1):
                _differentiate(&layers[at - 1], &layers[at], n)
                if at > 1:
                    _backward(&layers[at - 1], &layers[at], n, at % 2 == 0, transpose)
            _adam(&weights[0], gradient, &means[0], &squares[0], count, rates[step],
                  penalty * vsum(error))
    free(memory)
