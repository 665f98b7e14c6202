// The host facts that concern one GPU. Their DLLs are loaded on demand: a worker that linked them
// would have paid part of the driver's start-up before timing it.
#include "os/windows/win32.h"

// Makes devpkey.h define its keys, not only declare them.
#include <initguid.h>

#include <devpkey.h>
#include <limits.h>
#include <setupapi.h>
#include <stdlib.h>
#include <string.h>

typedef HDEVINFO(WINAPI *OpenDevices)(const GUID *, PCWSTR enumerator, HWND, DWORD flags);
typedef BOOL(WINAPI *NextDevice)(HDEVINFO, DWORD index, SP_DEVINFO_DATA *);
typedef BOOL(WINAPI *GetProperty)(HDEVINFO, SP_DEVINFO_DATA *, const DEVPROPKEY *, DEVPROPTYPE *,
                                  BYTE *value, DWORD capacity, DWORD *bytes, DWORD flags);
typedef BOOL(WINAPI *CloseDevices)(HDEVINFO);

// -1 if the device has no such property.
static int64_t device_number(HDEVINFO devices, SP_DEVINFO_DATA *device, const DEVPROPKEY *key)
{
    GetProperty get = (GetProperty)system_function("setupapi.dll", "SetupDiGetDevicePropertyW");
    DEVPROPTYPE type = 0;
    DWORD value = 0;
    if (!get || !get(devices, device, key, &type, (BYTE *)&value, sizeof value, NULL, 0))
        return -1;
    return value;
}

// Windows puts the domain above the bus's 8 bits, and the slot above the function's 16.
static bool parse_bus_id(const char *bus_id, int64_t *bus, int64_t *address)
{
    static const char separators[] = "::.";
    int64_t parts[4];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = strtoul(bus_id, &end, 16);
        if (end == bus_id || *end != separators[i])
            return false;
        bus_id = end + 1;
    }
    *bus = parts[0] << 8 | parts[1];
    *address = parts[2] << 16 | parts[3];
    return true;
}

int os_pci_numa_node(const char *bus_id)
{
    OpenDevices open = (OpenDevices)system_function("setupapi.dll", "SetupDiGetClassDevsW");
    NextDevice next = (NextDevice)system_function("setupapi.dll", "SetupDiEnumDeviceInfo");
    CloseDevices close =
        (CloseDevices)system_function("setupapi.dll", "SetupDiDestroyDeviceInfoList");
    int64_t bus = 0;
    int64_t address = 0;
    if (!open || !next || !close || !parse_bus_id(bus_id, &bus, &address))
        return -1;
    HDEVINFO devices = open(NULL, L"PCI", NULL, DIGCF_ALLCLASSES | DIGCF_PRESENT);
    if (devices == INVALID_HANDLE_VALUE)
        return -1;
    int64_t node = -1;
    SP_DEVINFO_DATA device = {.cbSize = sizeof device};
    for (DWORD i = 0; node < 0 && next(devices, i, &device); i++)
        if (device_number(devices, &device, &DEVPKEY_Device_BusNumber) == bus &&
            device_number(devices, &device, &DEVPKEY_Device_Address) == address)
            node = device_number(devices, &device, &DEVPKEY_Device_Numa_Node);
    close(devices);
    return node <= USHRT_MAX ? (int)node : -1;
}

OsSlot os_pci_slot(const char *bus_id)
{
    (void)bus_id;
    return (OsSlot){0};
}

// D3DKMT_OPENADAPTERFROMLUID and D3DKMT_QUERYADAPTERINFO. MinGW lacks their header.
typedef struct {
    LUID luid;
    UINT handle;
} Adapter;

typedef struct {
    UINT adapter;
    UINT type;
    void *answer;
    UINT answer_bytes;
} AdapterQuery;

// KMTQAITYPE_WDDM_2_7_CAPS, and HwSchEnabled in its answer.
enum { WDDM_2_7_CAPS = 70, SCHEDULING_ENABLED = 1 << 1 };

// Each takes one structure, and gives 0 for success.
static bool call_kernel(const char *name, void *request)
{
    typedef LONG(WINAPI * Thunk)(void *);
    Thunk thunk = (Thunk)system_function("gdi32.dll", name);
    return thunk && thunk(request) == 0;
}

OsAnswer os_hardware_scheduling(const char luid[8])
{
    Adapter adapter = {0};
    memcpy(&adapter.luid, luid, sizeof adapter.luid);
    if (!call_kernel("D3DKMTOpenAdapterFromLuid", &adapter))
        return OS_UNKNOWN;
    UINT capabilities = 0;
    AdapterQuery query = {adapter.handle, WDDM_2_7_CAPS, &capabilities, sizeof capabilities};
    bool answered = call_kernel("D3DKMTQueryAdapterInfo", &query);
    // D3DKMT_CLOSEADAPTER holds only the handle.
    call_kernel("D3DKMTCloseAdapter", &adapter.handle);
    if (!answered)
        return OS_UNKNOWN;
    return capabilities & SCHEDULING_ENABLED ? OS_YES : OS_NO;
}

const char *os_pci_iommu(const char *bus_id)
{
    (void)bus_id;
    return NULL;
}
