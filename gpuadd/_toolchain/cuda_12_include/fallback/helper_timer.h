/* The CUDA samples' stopwatch. Its times are in milliseconds. */
#pragma once
#include <time.h>

struct StopWatchInterface {
    void start()
    {
        is_running = true;
        started = now();
    }

    void stop()
    {
        total = getTime();
        is_running = false;
        laps++;
    }

    void reset()
    {
        total = 0;
        laps = 0;
        started = now();
    }

    float getTime() const { return (float)(total + (is_running ? now() - started : 0)); }
    float getAverageTime() const { return laps ? (float)(total / laps) : 0; }

  private:
    static double now()
    {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
    }

    double started = 0, total = 0;
    int laps = 0;
    bool is_running = false;
};

inline bool sdkCreateTimer(StopWatchInterface **timer)
{
    *timer = new StopWatchInterface;
    return true;
}

inline bool sdkDeleteTimer(StopWatchInterface **timer)
{
    delete *timer;
    *timer = nullptr;
    return true;
}

inline bool sdkStartTimer(StopWatchInterface **timer)
{
    (*timer)->start();
    return true;
}

inline bool sdkStopTimer(StopWatchInterface **timer)
{
    (*timer)->stop();
    return true;
}

inline bool sdkResetTimer(StopWatchInterface **timer)
{
    (*timer)->reset();
    return true;
}

inline float sdkGetTimerValue(StopWatchInterface **timer)
{
    return (*timer)->getTime();
}

inline float sdkGetAverageTimerValue(StopWatchInterface **timer)
{
    return (*timer)->getAverageTime();
}
