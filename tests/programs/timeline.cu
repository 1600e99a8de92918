// Times launches, copies and waits in every usual way, and prints each name and its microseconds.
#include <chrono>
#include <condition_variable>
#include <future>
#include <omp.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/time.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono;

// Its time depends on memory that it overwrites.
__global__ void count_down(int *rounds, float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int left = rounds[i]; left > 0; left--)
        x[i] = x[i] * x[i] + 0.25f;
    rounds[i] = 0;
}

__global__ void spin(float *x, int rounds)
{
    float value = 0;
    for (int i = 0; i < rounds; i++)
        value = value * value + 0.25f;
    x[blockIdx.x] = value;
}

cudaEvent_t start, stop;

template <class Work>
void by_events(const char *name, Work work)
{
    float ms;
    cudaEventRecord(start);
    work();
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    printf("%s %.3f\n", name, 1e3 * ms);
}

template <clockid_t id>
double read_posix()
{
    timespec t;
    clock_gettime(id, &t);
    return 1e6 * t.tv_sec + 1e-3 * t.tv_nsec;
}

template <class Clock>
double read_chrono()
{
    return duration<double, std::micro>(Clock::now().time_since_epoch()).count();
}

double read_time_of_day()
{
    timeval t;
    gettimeofday(&t, NULL);
    return 1e6 * t.tv_sec + t.tv_usec;
}

double read_timespec()
{
    timespec t;
    timespec_get(&t, TIME_UTC);
    return 1e6 * t.tv_sec + 1e-3 * t.tv_nsec;
}

const struct {
    const char *name;
    double (*read)();
} clocks[] = {
    {"clock", [] { return 1e6 * clock() / CLOCKS_PER_SEC; }},
    {"realtime", read_posix<CLOCK_REALTIME>},
    {"monotonic", read_posix<CLOCK_MONOTONIC>},
    {"raw", read_posix<CLOCK_MONOTONIC_RAW>},
    {"coarse", read_posix<CLOCK_MONOTONIC_COARSE>},
    {"boottime", read_posix<CLOCK_BOOTTIME>},
    {"process", read_posix<CLOCK_PROCESS_CPUTIME_ID>},
    {"thread", read_posix<CLOCK_THREAD_CPUTIME_ID>},
    {"gettimeofday", read_time_of_day},
    {"timespec_get", read_timespec},
    {"steady_clock", read_chrono<steady_clock>},
    {"system_clock", read_chrono<system_clock>},
    {"omp_get_wtime", [] { return 1e6 * omp_get_wtime(); }},
};

// Gives the least of three times, since the machine may be busy.
template <class Work>
void by_clock(const char *name, Work work, double (*read)() = read_chrono<steady_clock>)
{
    double least = 1e30;
    for (int i = 0; i < 3; i++) {
        double before = read();
        work();
        least = std::min(least, read() - before);
    }
    printf("%s %.3f\n", name, least);
}

void time_waits()
{
    const auto length = 10ms;
    std::mutex mutex;
    std::unique_lock<std::mutex> lock(mutex);
    std::condition_variable condition;
    std::promise<void> promise;
    std::future<void> future = promise.get_future();
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    auto never = [] { return false; };
    auto deadline = [&] {
        auto ns = nanoseconds((system_clock::now() + length).time_since_epoch()).count();
        return timespec{ns / 1000000000, ns % 1000000000};
    };
    by_clock("wait_usleep", [&] { usleep(10000); });
    by_clock("wait_sleep_for", [&] { std::this_thread::sleep_for(length); });
    by_clock("wait_until", [&] { std::this_thread::sleep_until(steady_clock::now() + length); });
    by_clock("wait_condition", [&] { condition.wait_for(lock, length, never); });
    by_clock("wait_system",
             [&] { condition.wait_until(lock, system_clock::now() + length, never); });
    by_clock("wait_future", [&] { future.wait_for(length); });
    by_clock("wait_semaphore", [&] {
        timespec end = deadline();
        sem_timedwait(&semaphore, &end);
    });
    by_clock("wait_absolute", [&] {
        timespec end = deadline();
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, NULL);
    });
}

int main()
{
    const int n = 1 << 14, size = 13 << 20;
    static int rounds[n];
    static char pageable[size];
    int *d_rounds;
    float *x;
    char *d, *pinned;
    cudaStream_t streams[2];
    cudaMalloc(&d_rounds, sizeof rounds);
    cudaMalloc(&x, n * sizeof *x);
    cudaMalloc(&d, 2 * size);
    cudaMallocHost(&pinned, 2 * size);
    cudaMemset(x, 0, n * sizeof *x);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);

    std::fill_n(rounds, n, 600);
    cudaMemcpy(d_rounds, rounds, sizeof rounds, cudaMemcpyHostToDevice);
    by_events("first", [&] { count_down<<<n / 256, 256>>>(d_rounds, x); });
    by_events("second", [&] { count_down<<<n / 256, 256>>>(d_rounds, x); });
    by_events("nothing", [] {});
    by_events("sleep", [] { usleep(2000); });

    auto launch = [&](int blocks, int stream) {
        spin<<<blocks, 1, 0, streams[stream]>>>(x + 1000 * stream, 20000);
    };
    by_events("small", [&] { launch(1, 0); });
    by_events("full", [&] { launch(132, 0); });
    by_events("two_full", [&] { launch(132, 0), launch(132, 1); });
    by_events("two_by_two_small", [&] { launch(1, 0), launch(1, 0), launch(1, 1), launch(1, 1); });
    by_events("ordered_small", [&] {
        launch(1, 0);
        cudaEventRecord(stop, streams[0]);
        cudaStreamWaitEvent(streams[1], stop);
        launch(1, 1);
    });

    auto copy = [&](char *to, char *from, int stream) {
        int offset = stream * size;
        cudaMemcpyAsync(to + offset, from + offset, size, cudaMemcpyDefault, streams[stream]);
    };
    by_events("memset", [&] { cudaMemset(d, 0, 2 * size); });
    by_events("on_device", [&] { cudaMemcpy(d, d + size, size, cudaMemcpyDeviceToDevice); });
    by_events("pinned", [&] { copy(d, pinned, 0); });
    by_events("two_in", [&] { copy(d, pinned, 0), copy(d, pinned, 1); });
    by_events("in_and_out", [&] { copy(d, pinned, 0), copy(pinned, d, 1); });
    by_clock("pageable", [&] { cudaMemcpy(d, pageable, size, cudaMemcpyHostToDevice); });

    for (auto clock : clocks)
        by_clock(clock.name, [&] { launch(1, 0), cudaStreamSynchronize(streams[0]); }, clock.read);
    by_clock("no_wait", [&] { launch(1, 0); });
    cudaDeviceSynchronize();
    by_clock("polled", [&] {
        launch(1, 0);
        while (cudaStreamQuery(streams[0]) == cudaErrorNotReady) {
        }
    });
    printf("time %.0f\n", 1e6 * time(NULL) - read_time_of_day());

    // Another thread stops the clocks for a part of each wait.
    std::atomic<bool> is_over{false};
    std::thread launcher([&] {
        for (; !is_over; usleep(4000))
            launch(1, 0), cudaDeviceSynchronize();
    });
    time_waits();
    is_over = true;
    launcher.join();
    cudaMemcpy(pageable, x, n * sizeof *x, cudaMemcpyDeviceToHost);
    cudaDeviceReset();
}
