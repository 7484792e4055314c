<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" gp_index="1" os_index="0" cpuset="0x0000ffff" complete_cpuset="0x0000ffff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0x0000ffff" allowed_nodeset="0x00000003">
<object type="Group" gp_index="2" cpuset="0x00000f0f" complete_cpuset="0x00000f0f" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="PU" gp_index="3" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="4" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="5" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="6" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="7" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="8" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="9" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="10" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="NUMANode" gp_index="20" os_index="0" cpuset="0x00000f0f" complete_cpuset="0x00000f0f" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="Bridge" gp_index="22" bridge_type="0-1" depth="0" bridge_pci="fffe:[00-00]">
<object type="Bridge" gp_index="23" bridge_type="1-1" depth="1" pci_busid="fffe:00:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[10-13]">
<object type="Bridge" gp_index="24" bridge_type="1-1" depth="2" pci_busid="0000:10:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="fffe:[00-00]">
<object type="Bridge" gp_index="25" bridge_type="1-1" depth="3" pci_busid="fffe:00:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[12-12]">
<object type="PCIDev" gp_index="26" pci_busid="0000:12:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015000">
<object type="OSDev" gp_index="27" name="nvml0" osdev_type="1" subtype="NVML">
<info name="Backend" value="NVML" />
</object>
</object>
</object>
<object type="Bridge" gp_index="32" bridge_type="1-1" depth="3" pci_busid="fffe:00:03.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[13-13]">
<object type="PCIDev" gp_index="33" pci_busid="0000:13:00.0" pci_type="0207 [0000:0000] [0000:0000] 00">
<info name="LocusName" value="mlx5_2" />
<info name="LocusKind" value="infiniband" />
<info name="LocusPorts" value="1::400:" />
<object type="OSDev" gp_index="34" name="mlx5_2" osdev_type="3" />
</object>
</object>
</object>
</object>
</object>
<object type="Bridge" gp_index="35" bridge_type="0-1" depth="0" bridge_pci="fffe:[02-02]">
<object type="Bridge" gp_index="36" bridge_type="1-1" depth="1" pci_busid="fffe:00:04.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[20-20]">
<object type="PCIDev" gp_index="37" pci_busid="0000:20:00.0" pci_type="0207 [0000:0000] [0000:0000] 00">
<info name="LocusName" value="mlx5_0" />
<info name="LocusKind" value="infiniband" />
<info name="LocusPorts" value="1::400:" />
<object type="OSDev" gp_index="38" name="mlx5_0" osdev_type="3" />
</object>
</object>
</object>
</object>
<object type="Group" gp_index="11" cpuset="0x0000f0f0" complete_cpuset="0x0000f0f0" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="PU" gp_index="12" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="13" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="14" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="15" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="16" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="17" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="18" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="19" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="NUMANode" gp_index="21" os_index="1" cpuset="0x0000f0f0" complete_cpuset="0x0000f0f0" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="Bridge" gp_index="28" bridge_type="0-1" depth="0" bridge_pci="fffe:[01-01]">
<object type="Bridge" gp_index="29" bridge_type="1-1" depth="1" pci_busid="fffe:00:02.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[92-92]">
<object type="PCIDev" gp_index="30" pci_busid="0000:92:00.0" pci_type="0302 [10de:0000] [0000:0000] 00">
<object type="OSDev" gp_index="31" name="nvml1" osdev_type="1" subtype="NVML">
<info name="Backend" value="NVML" />
</object>
</object>
</object>
</object>
<object type="Bridge" gp_index="39" bridge_type="0-1" depth="0" bridge_pci="fffe:[03-03]">
<object type="Bridge" gp_index="40" bridge_type="1-1" depth="1" pci_busid="fffe:00:05.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[93-93]">
<object type="PCIDev" gp_index="41" pci_busid="0000:93:00.0" pci_type="0207 [0000:0000] [0000:0000] 00">
<info name="LocusName" value="mlx5_4" />
<info name="LocusKind" value="infiniband" />
<info name="LocusPorts" value="1::200:" />
<object type="OSDev" gp_index="42" name="mlx5_4" osdev_type="3" />
</object>
<object type="PCIDev" gp_index="43" pci_busid="0000:93:00.0" pci_type="0207 [0000:0000] [0000:0000] 00">
<info name="LocusName" value="mlx5_5" />
<info name="LocusKind" value="infiniband" />
<info name="LocusPorts" value="1::200:" />
<info name="LocusUnusable" value="the NCCL file merges it with mlx5_4" />
<object type="OSDev" gp_index="44" name="mlx5_5" osdev_type="3" />
</object>
</object>
</object>
</object>
<object type="PCIDev" gp_index="45" pci_busid="fffe:00:06.0" pci_type="0680 [10de:0000] [0000:0000] 00" subtype="NVSwitch" />
</object>
<distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
<indexes length="28">OSDev:27 OSDev:31 PCIDev:45 </indexes>
<u64values length="21">1000000 50000 225000 </u64values>
<u64values length="16">50000 1000000 0 </u64values>
<u64values length="17">225000 0 1000000 </u64values>
</distances2hetero>
</topology>
