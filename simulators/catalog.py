"""What this package offers, through the same hooks as any other."""

from steadyhand.runtime.hookspecs import Offers, hookimpl

_HERE = "steadyhand.simulators"


@hookimpl
def steadyhand_simulators() -> Offers:
    return {
        "battery": f"{_HERE}.battery.simulator:BatterySimulator",
        "building": f"{_HERE}.building:BuildingSimulator",
        "cogeneration": f"{_HERE}.dispatched:CogenerationSimulator",
        "datacenter": f"{_HERE}.dispatched:DatacenterSimulator",
        "finite": f"{_HERE}.finite:FiniteSimulator",
        "garage": f"{_HERE}.garage.simulator:GarageSimulator",
        "garage-battery": f"{_HERE}.garage_battery:GarageBatterySimulator",
        "linear": f"{_HERE}.linear:LinearSimulator",
        "link": f"{_HERE}.link.simulator:LinkSimulator",
        "network": f"{_HERE}.network:NetworkSimulator",
        "provisioning": f"{_HERE}.dispatched:ProvisioningSimulator",
        "quadcopter": f"{_HERE}.quadcopter:QuadcopterSimulator",
        "ventilator": f"{_HERE}.lung.simulator:LungSimulator",
    }


@hookimpl
def steadyhand_emulators() -> Offers:
    return {
        "profile": f"{_HERE}.modbus.profiled:ProfileWire",
        "sunspec": f"{_HERE}.battery.sunspec:SunSpecWire",
        "victron": f"{_HERE}.battery.victron:VictronWire",
        "framed": f"{_HERE}.serial.wire:SerialWire",
        "text": f"{_HERE}.serial.wire:SerialWire",
    }


@hookimpl
def steadyhand_commands() -> Offers:
    return {"serve": f"{_HERE}.serve:serve"}
