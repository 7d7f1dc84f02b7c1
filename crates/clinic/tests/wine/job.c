/* Runs the application in a job that ends with it. The argument `open` lets processes leave the job. */
#include <string.h>
#include <windows.h>

int main(int count, char **arguments) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    STARTUPINFOA startup = {sizeof startup};
    PROCESS_INFORMATION started;
    HANDLE job = CreateJobObjectA(NULL, NULL);
    char line[] = "application.exe leak";

    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    if (strcmp(arguments[1], "open") == 0) limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    if (!SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !CreateProcessA(NULL, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &startup, &started) ||
        !AssignProcessToJobObject(job, started.hProcess))
        return 1;
    ResumeThread(started.hThread);
    WaitForSingleObject(started.hProcess, INFINITE);
    return !TerminateJobObject(job, 0);
}
